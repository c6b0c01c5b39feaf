"""Training on images that hold objects which nobody labelled."""

from dataclasses import replace

import dotboost
import numpy as np
import pytest
from dotboost import Dataset, Detector, _core
from dotboost.detector.train import pipeline
from dotboost.detector.train.mining import Assignment
from dotboost.detector.train.scenes import Scene
from dotboost.dot.regions import Regions
from dotboost.geometry import boxes, rects
from drawn import QUICK, background, frames, paste


def crowd(seed, kinds=("badge",)):
    """A photo of twenty objects, and their boxes."""
    rng, image = np.random.default_rng(seed), background(seed, 400, 320)
    centres = 80 * np.indices((5, 4)).reshape(2, -1).T + rng.uniform(32, 48, (20, 2))
    placed = [
        paste(image, kinds[index % len(kinds)], centre, [rng.uniform(40, 52)] * 2)
        for index, centre in enumerate(centres)
    ]
    return image, np.float32([box for box, _ in placed])


class Completed(Exception):
    """Carries the scenes that the final detector would learn from."""


@pytest.fixture
def completed(monkeypatch):
    """Trains only as far as the pseudo-labels, and gives the scenes that then hold objects."""
    self_trained = pipeline.self_trained

    def stop(*arguments):
        raise Completed(self_trained(*arguments).training_set.scenes)

    def run(data, recipe=QUICK):
        with pytest.raises(Completed) as stopped:
            Detector.train(data, recipe)
        return stopped.value.args[0]

    monkeypatch.setattr(pipeline, "self_trained", stop)
    return run


def test_unmarked_objects_are_not_learned_as_background():
    image, xyxy = crowd(1)
    model = Detector.train(Dataset.from_arrays([image], [xyxy[::5]], complete=[False]), QUICK)
    assert boxes.nearest(xyxy, model.detect(image).xyxy)[0].min() > 0.5
    unseen, truth = crowd(2)
    assert dotboost.evaluate(model, Dataset.from_arrays([unseen], [truth])).ap50 > 0.9


def test_unmarked_objects_are_found_unless_they_were_rejected_or_ignored(completed):
    image, xyxy = crowd(3)
    data = Dataset.from_arrays([image], [xyxy[:4]], ignore=[xyxy[4:6]], complete=[False])
    data = Dataset([replace(data[0], negatives=xyxy[6:7])], data.class_names)
    (scene,) = completed(data, replace(QUICK, effort=0.5))
    found = scene.rects[4:]
    assert len(found) >= 10 and boxes.nearest(found, xyxy[7:])[0].min() > 0.6
    assert boxes.nearest(xyxy[6:7], scene.ignore)[0] < 0.5


def test_nothing_is_made_up_where_every_object_has_a_label(completed):
    data = frames(3, seed=5)
    data = Dataset([replace(sample, complete=False) for sample in data], data.class_names)
    assert [len(scene.rects) for scene in completed(data)] == [2, 2, 2]


def test_unmarked_turned_objects_get_turned_boxes(completed):
    image, xyxy = crowd(4, ["plate"])
    data = Dataset.from_arrays([image], [xyxy[:4]], complete=[False])
    (scene,) = completed(data, replace(QUICK, oriented=True, rotation=10))
    assert rects.is_turned(scene.rects) and len(scene.rects) >= 8
    assert boxes.nearest(rects.bounds(scene.rects), xyxy)[0].min() > 0.5


def test_a_class_that_one_set_never_labelled_is_not_absent_from_it():
    kinds = ("badge", "plate")

    def labelled(seed, only):
        image, xyxy = crowd(seed, kinds)
        return Dataset.from_arrays([image], [xyxy[kinds.index(only) :: 2]], [[only] * 10])

    data = labelled(6, "badge") + labelled(7, "plate")
    model = Detector.train(data, QUICK)
    for seed in 6, 7, 8:
        image, xyxy = crowd(seed, kinds)
        found = model.detect(image)
        overlap, which = boxes.nearest(xyxy, found.xyxy)
        assert overlap.min() > 0.5 and len(found) <= 22
        assert [model.class_names[index] for index in found.class_id[which]] == list(kinds) * 10


def test_a_part_of_a_marked_object_is_background_but_an_unmarked_place_is_unknown():
    pixels, mark = _core.Pyramid(np.zeros((200, 200), np.uint8)), np.float32([[20, 20, 100, 100]])
    scene = Scene(pixels, mark, np.array([0]), unlabelled_classes=frozenset([0]))
    windows = np.float32([[40, 40, 70, 70], [120, 120, 190, 190], [22, 22, 100, 100]])
    truth = Assignment.of(Regions.grouped([pixels], [windows]), [scene])
    assert truth.background().tolist() == [True, False, False]

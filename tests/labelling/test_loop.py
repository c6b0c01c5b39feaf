import threading
from contextlib import closing

import numpy as np
import pytest
from dotboost import Detections, Detector, DotboostError, Recipe
from dotboost.labelling import training
from dotboost.labelling.loop import Loop
from dotboost.labelling.store import open_store
from dotboost.labelling.trainer import Trainer
from dotboost.labelling.training import Training
from labelling.patches import NONE, PLACES, PatchDetector, eventually, labels, write_patches


def reviewed(store):
    loop = Loop(store)
    loop.retrain()
    list(loop.review())
    return loop


def test_training_starts_with_the_third_box_and_stops_when_it_has_caught_up(store, trainings):
    loop = Loop(store, Training(Recipe(rotation=180)))
    store.edit(0, labels(PLACES[:2]) + labels(PLACES[2:3], ignored=True), NONE, finished=False)
    assert not loop.needs_training() and not len(loop.suggestions(0))
    store.edit(1, labels(PLACES[:1]), np.float32(PLACES[1:2]), finished=True)
    while loop.needs_training():
        loop.retrain()
    loop.train_final()
    first, later, final = trainings
    assert first.recipe.effort < later.recipe.effort < final.recipe.effort == 1
    assert first.recipe.rotation == 180
    assert [(s.complete, len(s.negatives)) for s in later.data] == [(False, 0), (True, 1)]
    store.edit(2, [], NONE, finished=True)
    assert loop.needs_training()


def test_only_unanswered_boxes_are_suggested(store, trainings):
    store.edit(1, labels(PLACES[:2]), NONE, finished=True)
    marks = labels([np.add(PLACES[0], 5)]) + labels([[100, 0, 320, 100]], ignored=True)
    store.edit(0, marks, np.float32([np.add(PLACES[4], 3)]), finished=False)
    assert reviewed(store).suggestions(0).xyxy.tolist() == [PLACES[3], PLACES[5]]


def test_a_model_of_few_boxes_suggests_only_its_best(store, trainings, monkeypatch):
    monkeypatch.setattr(training, "_SUGGESTIONS_PER_BOX", 1)
    store.edit(0, labels(PLACES[1:4]), NONE, finished=False)
    loop = reviewed(store)
    assert loop.suggestions(0).xyxy.tolist() == PLACES[:1]
    assert not loop.doubts()


def test_an_uncalibrated_model_claims_less(store, trainings, monkeypatch):
    monkeypatch.setattr(training, "_UNCALIBRATED_TEMPERATURE", 2)
    store.edit(0, labels(PLACES[:3]), NONE, finished=False)
    assert reviewed(store).suggestions(0).confidence[0] == pytest.approx(0.75)


def test_a_class_without_boxes_is_not_trained(store, trainings):
    dog = store.add_class("dog")
    store.edit(1, labels(PLACES[:2], dog), NONE, finished=True)
    assert set(reviewed(store).suggestions(0).class_id) == {dog}
    assert trainings[0].data.class_names == ["dog"]


def test_the_least_certain_image_comes_next_and_skipped_ones_wait(folder, trainings):
    write_patches(folder / "d.png")
    (folder / "e.png").write_text("no image")
    write_patches(folder / "f.png", [1] * 6)
    with open_store(folder) as store:
        store.edit(1, labels(PLACES[:2]), NONE, finished=True)
        loop, order = reviewed(store), [1]
        for _ in range(7):
            order.append(loop.next_image(order[-1]))
        assert "".join(store.images[index].stem for index in order) == "bcadfeca"
        for index in (0, 2, 3, 5):
            store.edit(index, [], NONE, finished=True)
        assert loop.next_image(5) == 4 and loop.next_image(4) is None


def test_each_kind_of_wrong_label_is_doubted_until_it_is_edited(store, trainings):
    dog, loose = store.add_class("dog"), [240, 30, 300, 140]
    marks = labels([PLACES[0], loose]) + labels(PLACES[1:2], dog)
    store.edit(0, marks, NONE, finished=True)
    store.edit(1, labels([PLACES[0], PLACES[5]]), NONE, finished=False)
    loop = reviewed(store)
    assert sorted((index, doubt.kind, doubt.box.tolist()) for index, doubt in loop.doubts()) == [
        (0, "no label", PLACES[3]),
        (0, "other box", loose),
        (0, "other class", PLACES[1]),
        (1, "no object", PLACES[5]),
    ]
    store.edit(0, labels(PLACES[:4]), NONE, finished=True)
    assert [index for index, _ in loop.doubts()] == [1]


def test_a_wrong_label_that_was_learned_by_heart_is_doubted_when_idle(tmp_path, monkeypatch):
    class Memoriser(PatchDetector):
        def detect(self, image, threshold):
            own = [s.xyxy for s in self.data if np.array_equal(s.image(), image)]
            if not own:
                return super().detect(image, threshold)
            return Detections(own[0], np.ones(len(own[0])), np.zeros(len(own[0]), int))

    monkeypatch.setattr(Detector, "train", lambda data, recipe, **_: Memoriser(data, recipe))
    for index in range(12):
        write_patches(tmp_path / f"{index:02}.png", [1 - index / 100])
    with open_store(tmp_path) as store:
        for index in range(12):
            store.edit(index, labels(PLACES[: 1 + (index == 7)]), NONE, finished=True)
        loop = reviewed(store)
        loop.retrain()
        assert list(loop.review()) and not loop.doubts()
        with closing(Trainer(loop, tmp_path / "model")):
            ((index, doubt),) = eventually(loop.doubts)
        assert (index, doubt.box.tolist()) == (7, PLACES[1])
        # A later model, which has learned it again, does not clear the doubt.
        loop.retrain()
        assert list(loop.review()) and len(loop.doubts()) == 1


def test_the_first_model_of_a_large_set_trains_on_few_images_but_every_class(tmp_path, trainings):
    for index in range(30):
        write_patches(tmp_path / f"{index:02}.png")
    with open_store(tmp_path) as store:
        rare = store.add_class("rare")
        for index in range(30):
            store.edit(index, labels(PLACES[:1], rare * (index == 0)), NONE, finished=True)
        reviewed(store).train_final()
    first, final = (training.data for training in trainings)
    assert len(first) <= 11 and first.class_names == ["object", "rare"] and len(final) == 30


def test_the_final_model_interrupts_other_training_which_blocks_no_edit(store, monkeypatch):
    started = threading.Event()

    def train(data, recipe, progress, **_):
        while recipe != Recipe():
            started.set()
            progress("Learning", 0.5)
        return PatchDetector(data, recipe)

    monkeypatch.setattr(Detector, "train", train)
    store.edit(0, labels(PLACES[:3]), NONE, finished=False)
    with closing(Trainer(Loop(store), store.root / "model")) as trainer:
        assert started.wait(30)
        store.edit(0, labels(PLACES[:5]), NONE, finished=False)
        trainer.request_final()
        eventually(lambda: trainer.activity.saved_version == store.version)
    assert trainer.model_path.read_text() == "5"


def test_a_failed_training_is_reported_and_tried_again_after_a_change(store, monkeypatch):
    attempts = []

    def train(data, recipe, **_):
        attempts.append(len(data))
        if len(data) == 1:
            raise DotboostError("too little")
        return PatchDetector(data, recipe)

    monkeypatch.setattr(Detector, "train", train)
    store.edit(0, labels(PLACES[:3]), NONE, finished=False)
    with closing(Trainer(loop := Loop(store), store.root / "model")) as trainer:
        eventually(lambda: trainer.activity.error == "too little")
        store.edit(1, labels(PLACES[:1]), NONE, finished=False)
        trainer.labels_changed()
        eventually(lambda: loop.round and not trainer.activity.error)
    assert attempts.count(1) == 1

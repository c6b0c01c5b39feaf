"""Which photos are held out, and what follows from their scores."""

from dataclasses import replace

import dotboost
import numpy as np
import pytest
from dotboost import Dataset, Detector, DotboostWarning, Recipe, _core
from dotboost.detector.train.folds import choose_folds
from dotboost.detector.train.forecast import HeldOutSample
from dotboost.detector.train.plan import Trial, enlarged, plan_for
from dotboost.detector.train.scenes import Scene
from dotboost.geometry import boxes
from drawn import QUICK, background, frames


def folds_of(images, xyxy):
    scenes = [
        Scene(_core.Pyramid(np.ascontiguousarray(image)), own, np.zeros(len(own), int), photo=at)
        for at, (image, own) in enumerate(zip(images, xyxy, strict=True))
    ]
    return choose_folds(scenes, 1, np.random.default_rng(0))


def test_few_photos_are_each_held_out_once():
    data = frames(7, seed=0)
    folds = folds_of([s.image() for s in data], [s.xyxy for s in data]).held_out
    assert sorted(photo for fold in folds for photo in fold) == list(range(7))


def test_changed_copies_of_a_photo_are_held_out_together():
    data = frames(9, seed=0)
    images, xyxy = [s.image() for s in data], [s.xyxy for s in data]
    mirrored = [own[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (320, 0, 320, 0) for own in xyxy]
    copies = [image // 2 + 40 for image in images] + [image[:, ::-1] for image in images]
    folds, distinct = folds_of(images + copies, xyxy + xyxy + mirrored)
    assert (len(folds), distinct) == (3, 1 / 3)
    assert all(fold == {photo % 9 + 9 * n for photo in fold for n in range(3)} for fold in folds)


def test_repeats_do_not_flatter_labels_that_mean_nothing():
    rng = np.random.default_rng(0)
    xyxy = [boxes.around(rng.uniform(40, 200, (2, 2)), np.array([60, 60])) for _ in range(8)]
    data = Dataset.from_arrays([background(at % 8) + at // 8 for at in range(24)], xyxy * 3)
    assert Detector.train(data, replace(QUICK, effort=0.1)).estimate.ap50 < 0.3


@pytest.mark.parametrize("folds", [1, 3])
def test_more_photos_give_a_narrower_range_and_a_bolder_estimate(folds):
    few, many = (HeldOutSample(folds, count, 2 * count, 50) for count in (5, 24))
    (low, high), (closer_low, closer_high) = few.likely_range(0.8), many.likely_range(0.8)
    assert low < closer_low < 0.8 < closer_high < high <= 1
    assert few.expected(1, 0.6) < many.expected(1, 0.6) < 1
    assert few.expected(0, 0.6) > many.expected(0, 0.6) > 0


def test_hard_objects_get_more_steps_and_underfit_ones_a_larger_verifier():
    plan = plan_for(frames(2, seed=0), Recipe())
    assert enlarged(plan, Trial(held_out=0.99, seen=0.99, recall=1), 50, 200) is None
    nearly_easy = enlarged(plan, Trial(held_out=0.93, seen=0.99, recall=1), 50, 200)
    underfit = enlarged(plan, Trial(held_out=0.5, seen=0.6, recall=0.8), 50, 200)
    layers, configs = zip(*(own.networks[1] for own in (plan, nearly_easy, underfit)), strict=True)
    assert configs[0].steps < configs[1].steps < configs[2].steps
    assert [nearly_easy.round_factor, underfit.round_factor] == [1, 2]
    assert layers[0].hidden == layers[1].hidden < layers[2].hidden


def test_a_setting_without_effect_is_named():
    recipe = Recipe.paper(effort=2, examples=4, negative_examples=4, rounds=(4,), window_cells=64)
    with pytest.warns(DotboostWarning, match="effort has no effect"):
        Detector.train(frames(1, seed=0), recipe)


def test_unlabelled_objects_are_the_strongest_false_alarms():
    data = frames(12, seed=0)
    labelled = [sample.xyxy[: 2 - (index % 4 == 0)] for index, sample in enumerate(data)]
    careless = Dataset.from_arrays([sample.image() for sample in data], labelled)
    model = Detector.train(careless, QUICK)
    alarms = dotboost.evaluate(model, careless).false_alarms[:3]
    assert {alarm.sample.name for alarm in alarms} == {f"images[{index}]" for index in (0, 4, 8)}
    assert dotboost.evaluate(model, frames(8, seed=1)).figures()["f1"] > 0.9

from dataclasses import FrozenInstanceError, replace

import cv2
import dotboost
import numpy as np
import pytest
from dotboost import Dataset, Detector, DotboostError, DotboostWarning, Recipe
from dotboost.geometry import boxes
from drawn import QUICK, assert_finds, background, frames

SMALL_PAPER = Recipe.paper(examples=16, negative_examples=16, rounds=(10, 30), window_cells=150)
pytestmark = pytest.mark.usefixtures("one_fold")


def f1(model, data):
    return dotboost.evaluate(model, data).figures()["f1"]


@pytest.mark.parametrize("recipe", [replace(QUICK, effort=0.05), replace(SMALL_PAPER, views=2)])
def test_the_model_depends_on_the_seed_and_not_on_the_threads(tmp_path, recipe, own_backgrounds):
    data, files = frames(4, seed=0, sizes=(90, 110)), []
    for threads, seed in [(1, 0), (3, 0), (3, 1)]:
        dotboost.set_num_threads(threads)
        Detector.train(data, recipe, seed=seed).save(tmp_path / "model")
        files.append((tmp_path / "model").read_bytes())
    assert files[0] == files[1] != files[2]


def test_the_papers_recipe_finds_each_class():
    looks = {"kinds": ("badge", "plate"), "sizes": (70, 90), "aspects": (0.7, 1.4)}
    model = Detector.train(frames(12, seed=0, **looks), SMALL_PAPER)
    unseen = frames(6, seed=1, **looks)
    assert dotboost.evaluate(model, unseen).ap50 > 0.85


def test_training_reports_progress_and_an_estimate():
    calls = []
    model = Detector.train(frames(10, seed=0), QUICK, progress=lambda *call: calls.append(call))
    assert (model.estimate.images, model.estimate.objects) == (2, 4)
    assert model.estimate.ap50 > 0.8
    assert {step for step, _ in calls} == {step for step, done in calls if done == 1}


def test_the_estimate_is_low_for_labels_that_mean_nothing():
    rng = np.random.default_rng(0)
    xyxy = [boxes.around(rng.uniform(40, 200, (2, 2)), np.array([60, 60])) for _ in range(30)]
    data = Dataset.from_arrays(map(background, range(30)), xyxy)
    assert Detector.train(data, replace(QUICK, effort=0.1)).estimate.ap50 < 0.3


def test_one_photo_is_enough():
    model = Detector.train(frames(1, seed=0), QUICK)
    assert model.estimate is None
    assert f1(model, frames(8, seed=1)) > 0.85


@pytest.mark.parametrize(
    "looks",
    [
        {"sizes": (200, 217), "aspects": (12.6, 12.7), "frame": (1700, 200)},
        {"sizes": (14, 15), "aspects": (3, 3), "frame": (120, 90)},
        {"sizes": (50, 70), "aspects": (1 / 3, 3)},
    ],
    ids=["771 x 61", "24 x 8", "1:3 to 3:1"],
)
def test_boxes_of_any_shape(looks):
    model = Detector.train(frames(12, 0, ("plate",), **looks), QUICK)
    assert f1(model, frames(8, 1, ("plate",), **looks)) > 0.85


def test_any_rotation_is_learned_from_a_few_angles():
    looks = {"kinds": ("plate",), "sizes": (50, 60), "aspects": (2.5, 2.5)}
    plain = frames(8, seed=0, angle=25, **looks)
    unmasked = Dataset.from_arrays([s.image() for s in plain], [s.xyxy for s in plain])
    model = Detector.train(unmasked, replace(QUICK, rotation=180, effort=0.5, copies=60))
    assert f1(model, frames(10, seed=1, angle=180, **looks)) > 0.85


def test_a_left_arrow_is_not_a_right_one(detector, two_classes):
    assert (detector.mirrored, two_classes.mirrored) == (["badge"], [])
    both = frames(8, seed=1, kinds=("left", "right"))
    assert f1(two_classes, both) > 0.9
    assert (
        f1(Detector.train(frames(8, 0, ("left", "right")).only("left"), QUICK), both.only("left"))
        > 0.9
    )


def test_ignored_objects_are_not_learned_as_background():
    data = frames(12, seed=0)
    labelled = [s.xyxy[: i % 4 == 0] for i, s in enumerate(data)]
    ignored = [s.xyxy[i % 4 == 0 :] for i, s in enumerate(data)]
    model = Detector.train(
        Dataset.from_arrays([s.image() for s in data], labelled, ignore=ignored), QUICK
    )
    assert min(model.detect(s.image(), threshold=0).confidence[1] for s in data) > 0.7


def test_backgrounds_teach_what_is_not_the_object():
    lookalikes = [sample.image() for sample in frames(8, seed=2, kinds=("right",))]
    model = Detector.train(frames(4, seed=0, kinds=("left",)), QUICK, backgrounds=lookalikes)
    assert f1(model, frames(8, seed=1, kinds=("left", "right")).only("left")) > 0.9


def test_crops_and_a_folder_of_backgrounds(tmp_path):
    for folder in ("badge", "other"):
        (tmp_path / folder).mkdir()
    for index, sample in enumerate(frames(20, seed=0)):
        x0, y0, x1, y1 = sample.xyxy[0].astype(int)
        cv2.imwrite(str(tmp_path / f"badge/{index}.png"), sample.image()[y0:y1, x0:x1])
        cv2.imwrite(str(tmp_path / f"other/{index}.png"), background(index)[: 60 + index % 2 * 180])
    model = Detector.train(Dataset.from_crops(tmp_path / "badge", tmp_path / "other"), QUICK)
    assert f1(model, frames(8, seed=1)) > 0.9


def test_a_grey_model_of_deep_images_keeps_its_range_and_takes_colour():
    data = frames(6, seed=0)
    deep = [cv2.cvtColor(s.image(), cv2.COLOR_BGR2GRAY).astype(np.uint16) + 900 for s in data]
    model = Detector.train(
        Dataset.from_arrays(deep, [s.xyxy for s in data]), QUICK, value_range=(900, 1155)
    )
    assert (model.colour, model.value_range) == (False, (900, 1155))
    (sample,) = frames(1, seed=1)
    assert_finds(model.detect(sample.image()), sample.xyxy)
    assert len(model.detect(sample.image().astype(np.uint16))) == 0


def test_odd_boxes_are_repaired_with_one_warning():
    data = frames(6, seed=0)
    xyxy = [sample.xyxy.tolist() for sample in data]
    xyxy[1] += [[50, 50, 50, 90], [900, 900, 950, 950]]
    xyxy[4][0] = np.roll(xyxy[4][0], 2)
    xyxy[5] += [[3, 3, 5, 5]]
    with pytest.warns(DotboostWarning, match=r"3 .* boxes, in images\[1\], images\[4\]") as caught:
        model = Detector.train(Dataset.from_arrays([s.image() for s in data], xyxy), QUICK)
    assert len(caught) == 1
    assert model.min_size > 30
    assert f1(model, frames(6, seed=1)) > 0.9


def test_no_usable_box_lists_the_classes():
    data = Dataset.from_arrays([background(0)], [[[5, 5, 5, 5]]], labels=[["rivet"]])
    with pytest.raises(DotboostError, match=r"no usable box.*rivet"):
        Detector.train(data)


@pytest.mark.parametrize(
    "settings",
    [{"flip": "yes"}, {"rotation": 360}, {"rounds": ()}, {"masks": ("bits",)}, {"copies": 1.5}],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(DotboostError, match=next(iter(settings))):
        Recipe(**settings)


def test_a_recipe_is_frozen():
    with pytest.raises(FrozenInstanceError):
        Recipe().flip = True


@pytest.mark.parametrize(
    "recipe",
    [Recipe(effort=0.5), Recipe.paper(examples=40, rounds=(40, 160))],
    ids=["default", "paper"],
)
@pytest.mark.parametrize(("name", "least"), [("chess", 0.95), ("cells", 0.5)])
def test_real_photos(real_data, name, least, recipe):
    model = Detector.train(Dataset.load(real_data / name / "train.json"), recipe)
    assert dotboost.evaluate(model, Dataset.load(real_data / name / "test.json")).ap50 >= least

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import cv2
import dotboost
import numpy as np
import pytest
from dotboost import DotboostError
from drawn import assert_finds, assert_same, background, frames, paste

SAMPLE = frames(1, seed=7)[0]
IMAGE = SAMPLE.image()
NOISE = np.random.default_rng(0).normal(0, 8, IMAGE.shape)


def test_unseen_frames_are_found_with_tight_boxes(detector):
    figures = dotboost.evaluate(detector, frames(15, seed=1)).figures()
    assert min(figures["ap50"], figures["ap75"], figures["f1"]) > 0.95


def test_results_are_best_first_and_a_threshold_only_filters(detector):
    everything = detector.detect(IMAGE, threshold=0)
    assert (np.diff(everything.confidence) <= 0).all()
    assert 0 <= everything.confidence.min() <= everything.confidence.max() <= 1
    assert_same(detector.detect(IMAGE), everything[everything.confidence >= detector.threshold])


@pytest.mark.parametrize(
    "changed",
    [
        cv2.cvtColor(IMAGE, cv2.COLOR_BGR2GRAY),
        cv2.cvtColor(IMAGE, cv2.COLOR_BGR2GRAY)[..., None],
        IMAGE // 3 + 60,
        (IMAGE * np.linspace(0.25, 1, 320)[:, None]).astype(np.uint8),
        cv2.GaussianBlur(IMAGE, (0, 0), 2),
        (IMAGE + NOISE).clip(0, 255).astype(np.uint8),
        IMAGE.astype(np.uint16) * 16,
    ],
    ids=["grey", "one channel", "faint", "uneven light", "blur", "noise", "12 bits"],
)
def test_the_same_objects_under_other_conditions(detector, changed):
    assert_finds(detector.detect(changed), SAMPLE.xyxy)


@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 500), (500, 2, 3), (17, 33), (400, 410, 3), (473, 601)]
)
def test_noise_of_any_size_holds_nothing(detector, shape):
    dark = np.random.default_rng(0).normal(200, 30, shape).astype(np.uint16)
    assert detector.detect(dark).xyxy.shape == (0, 4)


@pytest.mark.parametrize(
    ("frame", "centre"),
    [
        ((320, 240), (30, 30)),
        ((320, 240), (18, 120)),
        ((320, 240), (160, 222)),
        ((60, 60), (30, 30)),
    ],
    ids=["corner", "cut on the left", "cut below", "tight crop"],
)
def test_objects_at_the_border(detector, frame, centre):
    image = background(3, *frame)
    box, _ = paste(image, "badge", centre, (60, 60))
    assert_finds(detector.detect(image), [box])


def test_a_crowd_is_found_whole_on_any_number_of_threads(detector):
    tile = np.full((64, 64, 3), 120, np.uint8)
    box, _ = paste(tile, "badge", (32, 32), (54, 54))
    image = np.tile(tile, (25, 30, 1))
    found = detector.detect(image)
    assert_finds(found, [np.add(box, [64 * x, 64 * y] * 2) for x in range(30) for y in range(25)])
    for threads in (1, 3):
        dotboost.set_num_threads(threads)
        assert_same(detector.detect(image), found)


def test_size_limits_and_region(detector):
    image = background(4, 640, 400)
    tiny, usual, huge = (
        paste(image, "badge", (x, 200), (s, s))[0] for x, s in [(50, 22), (150, 60), (430, 330)]
    )
    assert_finds(detector.detect(image), [usual, huge])
    assert_finds(detector.detect(image, min_size=18, max_size=100), [tiny, usual])
    assert_finds(detector.detect(image, min_size=100), [huge])
    assert_finds(detector.detect(image, region=(100.5, 120, 240, 9999)), [usual])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"threshold": 50}, "threshold must be a number from 0 to 1"),
        ({"threshold": float("nan")}, "threshold"),
        ({"min_size": 90, "max_size": 40}, "min_size"),
        ({"region": (400, 0, 500, 50)}, "region must be"),
        ({"value_range": (5, 5)}, "value_range"),
    ],
)
def test_a_bad_argument_is_named(detector, arguments, cause):
    with pytest.raises(DotboostError, match=cause):
        detector.detect(IMAGE, **arguments)


def test_an_absurd_enlargement_is_refused(detector):
    with pytest.raises(DotboostError, match="would enlarge the image"):
        detector.detect(np.zeros((3000, 3000), np.uint8), min_size=1)


def test_many_threads_share_one_model(detector):
    images = [sample.image() for sample in frames(4, seed=8)] * 8
    with ThreadPoolExecutor(4) as pool:
        for image, found in zip(images, pool.map(detector.detect, images), strict=True):
            assert_same(found, detector.detect(image))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_a_model_works_in_a_child_process(detector, method):
    dotboost.set_num_threads(2)
    large = np.tile(IMAGE, (5, 5, 1))
    expected = detector.detect(large)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_same(pool.apply_async(detector.detect, (large,)).get(60), expected)

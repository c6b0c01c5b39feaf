"""The largest inputs that users bring. They take minutes, so they run only on request."""

import multiprocessing
import os
import sys

import cv2
import numpy as np
import pytest
from dotboost import ContextPrior, Dataset, Detector, Matcher
from drawn import QUICK, assert_finds, frames
from memory import training_peak
from shapes import circle, draw, ground, photo

pytestmark = pytest.mark.skipif(
    not os.environ.get("DOTBOOST_TEST_LARGE"), reason="DOTBOOST_TEST_LARGE is not set"
)


def dots(across):
    """A square of dots, 29 pixels apart, and their boxes."""
    tile = photo(draw(ground(29, 29), [circle(0, 0, 10)], (14.5, 14.5)))
    corners = 29 * np.indices((across, across)).reshape(2, -1).T
    return np.tile(tile, (across, across)), np.hstack([corners + 4.5, corners + 24.5])


def test_80_000_dots_are_all_found():
    (few, labels), (image, truth) = dots(8), dots(283)
    detector = Detector.train(Dataset.from_arrays([few], [labels]), QUICK)
    assert_finds(detector.detect(image), truth)
    assert_finds(Matcher().add(few[2:27, 2:27]).match(image), truth)


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
@pytest.mark.parametrize("model", [Detector, ContextPrior])
def test_1000_photos_of_12_megapixels_train_within_2_gb(tmp_path, model):
    (sample,) = frames(1, seed=0)
    files = [tmp_path / f"{index}.jpg" for index in range(1000)]
    cv2.imwrite(str(files[0]), np.tile(sample.image(), (13, 12, 1)))
    for file in files[1:]:
        file.hardlink_to(files[0])
    corners = np.indices((12, 13)).reshape(2, -1).T * (320, 240)
    xyxy = (sample.xyxy + np.tile(corners, 2)[:, None]).reshape(-1, 4)
    Dataset.from_arrays(files, [xyxy] * len(files)).save(tmp_path / "labels.json")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(training_peak, (model, tmp_path / "labels.json")) < 2000

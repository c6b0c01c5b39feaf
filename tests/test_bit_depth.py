"""Frames that are not 8-bit: outliers leave the picture as it was, and its own extremes stay."""

import cv2
import numpy as np
import pytest
from dotboost.io.images import as_pixels
from drawn import assert_finds, frames

(SAMPLE,) = frames(1, seed=7)
PHOTO = SAMPLE.image()
GREY = cv2.cvtColor(PHOTO, cv2.COLOR_BGR2GRAY)
NOISE = np.random.default_rng(0).normal(size=GREY.shape)
Y, X = np.indices(GREY.shape)


def drawing(*levels):
    """Plain discs, one upon another."""
    image = np.full(GREY.shape, float(levels[0]))
    for index, level in enumerate(levels[1:]):
        image[np.hypot(X - 160, Y - 120) < 90 - 25 * index] = level
    return image


def spots(deviation, count):
    places = np.random.default_rng(1).integers(20, 220, (count, 2))
    return np.max([np.exp(-((X - x) ** 2 + (Y - y) ** 2) / 2 / deviation**2) for x, y in places], 0)


def lines(*ends, kind=cv2.LINE_8):
    image = np.zeros(GREY.shape, np.uint8)
    return cv2.polylines(image, [np.array(ends)], False, 255, 1, kind) / 255


def dark(shape, low=100):
    """A 12-bit frame that is dim noise, but for a shape."""
    return np.rint(low + 4 * NOISE + 3500 * shape).astype(np.uint16)


PICTURES = {
    "10-bit colour": PHOTO.astype(np.uint16) * 4,
    "12-bit": GREY.astype(np.uint16) * 16,
    "14-bit": GREY.astype(np.uint16) * 64,
    "float": PHOTO.astype(np.float32) / 255,
    "thermal": np.rint(29_000 + 3.0 * GREY + NOISE).astype(np.uint16),
    "thermal, in degrees": (18 + GREY / 30 + NOISE / 50).astype(np.float32),
    "thermal, with a small warm object": np.rint(
        8000 + 2 * NOISE + (np.hypot(X - 203, Y - 97) < 4) * (900 + GREY.astype(int))
    ).astype(np.uint16),
    "drawing": drawing(0, 0.2, 0.25, 1),
    "drawing with one far level": drawing(0, 60, 100, 1000).astype(np.uint16),
    "two levels": drawing(0, 1).astype(np.float32),
    "sparse spots": dark(spots(1.1, 5)),
    "one soft spot": dark(spots(3, 1)),
    "upright line": dark(lines((101, 30), (101, 90)) * (1 - Y / 900)),
    "level line": dark(lines((30, 101), (90, 101)) * (1 - X / 900)),
    "slanted line": dark(lines((30, 31), (60, 95), kind=cv2.LINE_AA)),
    "dark line on white": 4000 - dark(lines((30, 31), (90, 91)) * (1 - X / 900)),
    "thin drawing": lines((30, 31), (30, 91), (200, 140)),
}


def plainly_scaled(picture):
    """The documented scaling, by the extremes."""
    low, high, whole = float(picture.min()), float(picture.max()), picture.dtype.kind != "f"
    full = next(scale for scale in (1, 255, 1023, 4095, 16383, 65535)[whole:] if high <= scale)
    low, span = (0, full) if low >= 0 and high - low >= full / 4 else (low, high - low)
    return (picture.astype(float) - low) * 255 / span


@pytest.mark.parametrize("name", PICTURES)
def test_the_extremes_of_a_picture_are_kept(name):
    np.testing.assert_allclose(as_pixels(PICTURES[name]), plainly_scaled(PICTURES[name]), atol=0.51)


SCATTERED = tuple(np.random.default_rng(2).integers(0, 240, (2, 40)))
# Where, and the value in whole numbers and in floats.
FAULTS = {
    "hot pixel": [(np.s_[5, 5], 65535, 1e4)],
    "hot corner": [(np.s_[-1, -1], 65535, 1e4)],
    "hot cluster": [(np.s_[0:2, 8], 65535, 1e4), (np.s_[0:2, 9], 64000, 9e3)],
    "hot pixels": [(SCATTERED, np.arange(55_000, 65_000, 250), np.arange(100, 4100, 100))],
    "stuck row": [(np.s_[9], 65535, 1e4)],
    "no-data border": [(np.s_[:, :4], 65535, -9999)],
    "no-data hole": [(np.s_[3:7, 3:7], 65535, np.finfo(np.float32).min)],
    "no data and a hot pixel": [(np.s_[:, :4], 65535, -9999), (np.s_[9, 4], 60_000, -7e3)],
    "two kinds of no data": [(np.s_[:3], 65535, -9999), (np.s_[-3:], 65535, -3e38)],
    "NaN border": [(np.s_[:6], 65535, np.nan), (np.s_[:, -6:], 65535, np.nan)],
    "infinities": [(np.s_[:2, :9], 65535, np.inf), (np.s_[7, 7], 65535, -np.inf)],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_outliers_leave_the_rest_as_it_was(fault):
    changed = []
    for name, picture in PICTURES.items():
        spoiled, sound = picture.copy(), np.ones(picture.shape, bool)
        for place, *values in FAULTS[fault]:
            value = np.array(values[picture.dtype.kind == "f"])
            np.atleast_3d(spoiled)[place], sound[place] = value[..., None], False
        if np.abs(as_pixels(spoiled).astype(int) - as_pixels(picture))[sound].max() > 3:
            changed.append(name)
    assert not changed


def test_a_frame_that_is_mostly_no_data():
    frame = np.zeros((1000, 1200), np.uint16)
    frame[333:573, 100:420] = PICTURES["thermal"]
    np.testing.assert_array_equal(
        as_pixels(frame)[333:573, 100:420], as_pixels(PICTURES["thermal"])
    )


def test_nan_is_black_and_other_outliers_saturate():
    frame = PICTURES["float"].copy()
    frame[0, 0], frame[9, 9] = (np.nan, np.inf, -np.inf), (500, -500, 0.2)
    assert as_pixels(frame)[[0, 9], [0, 9]].tolist() == [[0, 255, 0], [255, 0, 51]]


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 1, 3), (3, 3), (300, 1), (1, 20_000)])
def test_frames_too_small_for_neighbours(shape):
    ramp = np.linspace(0, 1, np.prod(shape)).reshape(shape)
    np.testing.assert_allclose(as_pixels(ramp), 255 * ramp, atol=0.51)


def test_objects_are_found_beside_outliers(detector, badge_matcher):
    frame = PICTURES["float"].copy()
    frame[:, :3], frame[:2], frame[9, 9] = -9999, np.nan, 300
    for find in (detector.detect, badge_matcher.match):
        assert_finds(find(frame), SAMPLE.xyxy)

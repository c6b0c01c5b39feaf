"""A template from a calibrated camera's own photo, without the slant and the distortion."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dotboost.arrays import Bytes
from dotboost.calibration.model import Calibration
from dotboost.errors import DotboostError
from dotboost.geometry import boxes
from dotboost.io.images import Image, as_pixels
from dotboost.io.pixels import ValueRange
from dotboost.matcher.build.picture import box_slices, mask_in_box

# The points that follow each side of a box as the lens bends it.
_SIDE_POINTS = 8


class Cutout(NamedTuple):
    image: Bytes
    mask: Bytes | None
    origin: tuple[float, float]


def rectified_cutout(
    calibration: Calibration,
    photo: Image,
    mask: Image | None,
    box: ArrayLike | None,
    origin: tuple[float, float] | None,
    value_range: ValueRange | None,
) -> Cutout:
    """The part of the rectified photo that holds a box of the photo, with its mask and origin.

    The mask has the box's shape or the photo's. The origin is measured from the box's corner, and
    is by default its middle. Those that are returned belong to the cutout.
    """
    rectified = calibration.rectify(pixels := as_pixels(photo, value_range))
    size = pixels.shape[1::-1]
    if box is None:
        raise DotboostError(
            "with a calibration, the picture is a whole photo, and box must be the object's "
            "(x0, y0, x1, y1) in it"
        )
    rows, columns = inside = box_slices(box, pixels.shape)
    corners = boxes.corners(np.array([columns.start, rows.start, columns.stop, rows.stop], float))
    outline = np.linspace(corners, np.roll(corners, -1, axis=0), _SIDE_POINTS).reshape(-1, 2)
    point = corners.mean(axis=0) if origin is None else corners[0] + origin
    placed = calibration._native.to_rectified(np.vstack([outline, point]), size)
    limit = np.array(rectified.shape[1::-1])
    if not np.isfinite(placed).all() or (np.abs(placed[:-1] - limit / 2) > limit / 2 + 1).any():
        raise DotboostError("the box or the origin lies too near the plane's horizon, or beyond it")
    left, top = np.rint(placed[:-1].min(axis=0)).clip(0).astype(int)
    right, bottom = np.rint(placed[:-1].max(axis=0)).astype(int)
    part = np.s_[top:bottom, left:right]
    if mask is not None:
        whole = np.zeros(pixels.shape[:2], np.uint8)
        whole[inside] = 255 * mask_in_box(mask, whole.shape, inside)
        mask = calibration.rectify(whole)[part]
    x, y = (placed[-1] - (left, top)).tolist()
    return Cutout(rectified[part], mask, (x, y))

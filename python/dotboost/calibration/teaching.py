"""A template from a calibrated camera's own photo, without the slant and the distortion."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dotboost.arrays import Array, Bytes
from dotboost.calibration.model import Calibration
from dotboost.errors import DotboostError
from dotboost.geometry import boxes
from dotboost.io.images import Image, as_pixels
from dotboost.io.pixels import ValueRange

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
    given = np.rint(boxes.as_boxes(box, "box"))
    if (
        len(given) != 1
        or (given != boxes.clipped(given, size)).any()
        or boxes.sides(given).min() < 1
    ):
        raise DotboostError(
            "with a calibration, the picture is a whole photo, and box must be the object's "
            f"(x0, y0, x1, y1) within its {size[0]} x {size[1]} pixels, got {box!r:.80}"
        )
    corners = boxes.corners(given[0]).astype(float)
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
        mask = calibration.rectify(_whole_mask(mask, given[0].astype(int), pixels.shape[:2]))[part]
    x, y = (placed[-1] - (left, top)).tolist()
    return Cutout(rectified[part], mask, (x, y))


def _whole_mask(mask: Image, box: Array, shape: tuple[int, ...]) -> Bytes:
    level = np.atleast_3d(mask if isinstance(mask, np.ndarray) else as_pixels(mask))
    whole, part = np.zeros(shape, np.uint8), np.s_[box[1] : box[3], box[0] : box[2]]
    if level.shape[:-1] not in (shape, whole[part].shape) or level.dtype.kind not in "biuf":
        raise DotboostError(
            f"mask must have the box's shape {whole[part].shape} or the photo's {shape}, "
            f"got {level.shape[:2]}"
        )
    level = level[..., :3].max(axis=2)
    whole[part] = 255 * (level > level.max() / 2)[part if level.shape == shape else ...]
    return whole

"""Arithmetic on arrays of oriented boxes, whose last two axes are four corners and x, y."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dotboost.arrays import Floats
from dotboost.geometry import boxes
from dotboost.geometry.outlines import Outline
from dotboost.geometry.warping import turning

# The corners of a box with sides of 1, clockwise on screen from the top left.
_UNIT_BOX = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
# Stands in for a divisor of zero.
_TINY = 1e-12


def around(centre: ArrayLike, extent: ArrayLike, degrees: ArrayLike) -> Floats:
    """The corners of boxes of this width and height, turned counter-clockwise on screen."""
    upright = _UNIT_BOX * np.asarray(extent)[..., None, :]
    turned = upright @ turning(np.radians(degrees)).swapaxes(-1, -2)
    return (turned + np.asarray(centre)[..., None, :]).astype(np.float32)


def enclosing(outline: Outline | None, box: Floats) -> Floats:
    """The rectangle of least area around an outline, or the upright box if that has no area.

    Its first side is a long one, and its angle is from -90 up to 90 degrees.
    """
    centre, extent, degrees = boxes.centres(box), boxes.sides(box), 0.0
    points = np.concatenate([np.empty((0, 2)), *(() if outline is None else outline)]) - centre
    if len(points) and np.isfinite(points).all():
        middle, lengths, clockwise = cv2.minAreaRect(points.astype(np.float32))
        if min(lengths) > 0:
            centre, extent, degrees = centre + middle, np.array(lengths), -clockwise
    if extent[0] < extent[1]:
        extent, degrees = extent[::-1], degrees + 90
    return around(centre, extent, (degrees + 90) % 180 - 90)


def centres(corners: Floats) -> Floats:
    return corners.mean(axis=-2)


def sides(corners: Floats) -> Floats:
    """The lengths of the first side and of the second."""
    return np.linalg.norm(corners[..., 1:3, :] - corners[..., :2, :], axis=-1)


def angles(corners: Floats) -> Floats:
    """The direction of the first side, in degrees counter-clockwise on screen."""
    along = corners[..., 1, :] - corners[..., 0, :]
    return np.degrees(np.arctan2(-along[..., 1], along[..., 0]))


def bounds(corners: Floats) -> Floats:
    """The upright box around each."""
    return np.concatenate([corners.min(axis=-2), corners.max(axis=-2)], axis=-1)


def areas(corners: Floats) -> Floats:
    diagonals = (corners[..., 2:, :] - corners[..., :2, :]).astype(np.float64)
    return np.abs(_cross(diagonals[..., 0, :], diagonals[..., 1, :])) / 2


def intersection(a: Floats, b: Floats) -> Floats:
    """The area that boxes share. The arguments broadcast: `a[:, None]` gives every pair.

    In the frame where `b` is the unit square, this is the integral of y dx around `a`, with both
    clamped to 0..1. Unlike polygon clipping, that has no special case for sides that coincide.
    """
    a, b = a.astype(np.float64), b.astype(np.float64)
    origin = b[..., :1, :]
    across, down = b[..., 1:2, :] - origin, b[..., 3:, :] - origin
    signed_area = _cross(across, down)
    x = _cross(a - origin, down) / _nonzero(signed_area)
    y = _cross(across, a - origin) / _nonzero(signed_area)

    next_x, next_y = np.roll(x, -1, axis=-1), np.roll(y, -1, axis=-1)
    start, end = x.clip(0, 1), next_x.clip(0, 1)
    slope = (next_y - y) / _nonzero(next_x - x)
    heights = _clamped_mean(y + slope * (start - x), y + slope * (end - x))
    return np.abs(((end - start) * heights * signed_area).sum(axis=-1))


def iou(a: Floats, b: Floats) -> Floats:
    shared = intersection(a, b)
    return shared / np.maximum(areas(a) + areas(b) - shared, _TINY)


def share_inside(a: Floats, b: Floats) -> Floats:
    """The share of `a` that lies in `b`."""
    return intersection(a, b) / np.maximum(areas(a), _TINY)


def _cross(a: Floats, b: Floats) -> Floats:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _nonzero(divisor: Floats) -> Floats:
    return np.where(divisor == 0, _TINY, divisor)


def _clamped_mean(start: Floats, end: Floats) -> Floats:
    """The mean of a value that runs evenly from `start` to `end`, and is clamped to 0..1."""
    first, last = start.clip(0, 1), end.clip(0, 1)
    integral = (last - first) * (last + first) / 2 + (np.maximum(end, 1) - np.maximum(start, 1))
    return np.where(start == end, first, integral / _nonzero(end - start))

"""Arithmetic on arrays of boxes, whose last axis is (x0, y0, x1, y1)."""

from collections.abc import Callable, Iterator
from typing import TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from dotboost.arrays import Array, Floats, Indices
from dotboost.errors import DotboostError

Measure: TypeAlias = Callable[[Floats, Floats], Floats]
_PAIRS_AT_ONCE = 1 << 14


def as_boxes(boxes: ArrayLike | None, name: str) -> Floats:
    """An (n, 4) array from any list of boxes, one box, or nothing."""
    try:
        with np.errstate(over="ignore"):
            array = np.array([] if boxes is None else boxes, np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        raise DotboostError(f"{name} must hold rows of x0, y0, x1, y1: {error}") from error
    if array.size and (array.ndim not in (1, 2) or array.shape[-1] != 4):
        raise DotboostError(f"{name} must hold rows of x0, y0, x1, y1, got shape {array.shape}")
    return array.reshape(-1, 4)


def sides(boxes: Floats) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Floats) -> Floats:
    return (boxes[..., 2:] + boxes[..., :2]) / 2


def corners(boxes: Floats) -> Floats:
    """The four corners of each box, clockwise from the top left."""
    return boxes[..., [[0, 1], [2, 1], [2, 3], [0, 3]]]


def areas(boxes: Floats) -> Floats:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def sizes(boxes: Floats) -> Floats:
    return np.sqrt(areas(boxes))


def aspects(boxes: Floats) -> Floats:
    """The logarithm of width over height."""
    return np.log((boxes[..., 2] - boxes[..., 0]) / (boxes[..., 3] - boxes[..., 1]))


def sides_of(size: ArrayLike, aspect: ArrayLike) -> Floats:
    """The width and height that have a size and a log aspect ratio."""
    return np.asarray(size)[..., None] * np.exp(np.asarray(aspect)[..., None] * [0.5, -0.5])


def around(centre: Floats, extent: Floats) -> Floats:
    return np.concatenate([centre - extent / 2, centre + extent / 2], axis=-1).astype(np.float32)


def clipped(boxes: Floats, size: ArrayLike) -> Floats:
    """The part of each box inside an image whose width and height are `size`."""
    return np.clip(boxes, 0, np.tile(size, 2)).astype(np.float32)


def mirrored(boxes: Floats, width: float) -> Floats:
    """The boxes in the mirror image of a picture this wide."""
    return (boxes[..., [2, 1, 0, 3]] * (-1, 1, -1, 1) + (width, 0, width, 0)).astype(np.float32)


def intersection(a: Floats, b: Floats) -> Floats:
    """The area that boxes share. The arguments broadcast: `a[:, None]` gives every pair."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(a: Floats, b: Floats) -> Floats:
    shared = intersection(a, b)
    return shared / np.maximum(areas(a) + areas(b) - shared, 1e-12)


def share_inside(a: Floats, b: Floats) -> Floats:
    """The share of `a` that lies in `b`."""
    return intersection(a, b) / np.maximum(areas(a), 1e-12)


def neighbours(a: Floats, b: Floats) -> Iterator[tuple[Indices, Indices]]:
    """Groups of indices into `a`, each with those of the boxes in `b` that may touch them.

    Space is halved until a group is small, so a crowd costs far less than all its pairs.
    """
    pending = [(np.arange(len(a)), np.arange(len(b)))]
    while pending:
        rows, columns = pending.pop()
        if len(rows) * len(columns) > _PAIRS_AT_ONCE and len(rows) > 1:
            middles = centres(a[rows])
            order = np.argsort(middles[:, np.ptp(middles, axis=0).argmax()])
            for half in np.array_split(rows[order], 2):
                bounds = np.concatenate([a[half, :2].min(axis=0), a[half, 2:].max(axis=0)])
                pending.append((half, columns[intersection(b[columns], bounds) > 0]))
        elif len(rows) and len(columns):
            yield rows, columns


def nearest(a: Floats, b: Floats, measure: Measure = iou) -> tuple[Floats, Indices]:
    """For each box of `a`, its greatest overlap with one of `b`, and which. With none, 0 and 0."""
    best, which = np.zeros(len(a)), np.zeros(len(a), np.int64)
    for rows, columns in neighbours(a, b):
        overlaps = measure(a[rows, None], b[columns])
        best[rows], which[rows] = overlaps.max(axis=1), columns[overlaps.argmax(axis=1)]
    return best, which


def is_mask(region: object) -> TypeGuard[Array]:
    """Whether a region is given pixel by pixel, and not as a box."""
    return isinstance(region, np.ndarray) and region.size > 4


def as_region(region: ArrayLike) -> Floats:
    box = as_boxes(region, "region")
    if len(box) != 1 or not (box[0, 2:] > np.maximum(0, box[0, :2])).all():
        raise DotboostError(f"region must be x0, y0, x1, y1, in that order, got {region!r:.80}")
    return box[0]

"""Boxes that are upright or turned, as rows: x0, y0, x1, y1, and for a turned one its angle.

The first four values are the box before it is turned about its centre. The angle is in radians,
counter-clockwise on screen. This is the form that the core takes.
"""

import numpy as np

from dotboost.arrays import Floats, Indices
from dotboost.geometry import boxes, turned_boxes
from dotboost.geometry.overlaps import overlapping
from dotboost.geometry.warping import turning


def is_turned(rects: Floats) -> bool:
    return rects.shape[-1] == 5


def around(centre: Floats, extent: Floats, angle: Floats | None) -> Floats:
    upright = boxes.around(centre, extent)
    if angle is None:
        return upright
    column = np.broadcast_to(angle, upright.shape[:-1])[..., None]
    return np.concatenate([upright, column], axis=-1, dtype=np.float32)


def parts(rects: Floats) -> tuple[Floats, Floats, Floats | None]:
    """The centre, the width and height, and the angle if there is one: what `around` takes."""
    upright = rects[..., :4]
    return boxes.centres(upright), boxes.sides(upright), rects[..., 4] if is_turned(rects) else None


def from_corners(corners: Floats) -> Floats:
    angle = np.radians(turned_boxes.angles(corners))
    return around(turned_boxes.centres(corners), turned_boxes.sides(corners), angle)


def shapes(rects: Floats) -> Floats:
    """Upright boxes as they are, and turned ones as their corners."""
    centre, extent, angle = parts(rects)
    return rects if angle is None else turned_boxes.around(centre, extent, np.degrees(angle))


def bounds(rects: Floats) -> Floats:
    """The upright box around each."""
    return turned_boxes.bounds(shapes(rects)) if is_turned(rects) else rects


def clipped(rects: Floats, size: Indices | tuple[int, int]) -> Floats:
    """Upright boxes cut to an image. Turned ones stay whole, as the detector reports them."""
    return rects if is_turned(rects) else boxes.clipped(rects, size)


def moved(rects: Floats, zoom: float, shift: Floats) -> Floats:
    """The boxes under `zoom * point + shift`."""
    centre, extent, angle = parts(rects)
    return around(zoom * centre + shift, zoom * extent, angle)


def transformed(rects: Floats, linear: Floats, shift: Floats) -> Floats:
    """The boxes under `linear @ point + shift`.

    An upright box becomes the bounds of the ellipse within it. A turned one follows its first side,
    and keeps the area that it is mapped to.
    """
    centre, extent, angle = parts(rects)
    centre = centre @ linear.T + shift
    if angle is None:
        return boxes.around(centre, np.sqrt(extent**2 @ linear.T**2))
    along = turning(angle)[..., 0] @ linear.T
    stretch = np.linalg.norm(along, axis=-1)
    extent = extent * np.stack([stretch, abs(np.linalg.det(linear)) / stretch], axis=-1)
    return around(centre, extent, np.arctan2(-along[..., 1], along[..., 0]))


def relative(rects: Floats, to: Floats) -> Floats:
    """Each box in the frame where the other is upright, with the least turn between the two."""
    (centre, extent, angle), (origin, _, base) = parts(rects), parts(to)
    if angle is None or base is None:
        return rects
    quarters = np.rint((angle - base) / (np.pi / 2))
    extent = np.where(quarters[..., None] % 2, extent[..., ::-1], extent)
    centre = origin + np.einsum("...ij,...j->...i", turning(-base), centre - origin)
    return around(centre, extent, angle - base - quarters * np.pi / 2)


def iou(a: Floats, b: Floats) -> Floats:
    return (turned_boxes if is_turned(a) else boxes).iou(shapes(a), shapes(b))


def nearest(a: Floats, b: Floats) -> tuple[Floats, Indices]:
    """For each box of `a`, its greatest IoU with one of `b`, and which. With none, 0 and 0."""
    if not is_turned(a):
        return boxes.nearest(a, b)
    pairs = overlapping(shapes(a), shapes(b))
    # Of several writes to one place the last stays, so the best go last.
    pairs = pairs.where(np.argsort(pairs.iou, kind="stable"))
    best, which = np.zeros(len(a)), np.zeros(len(a), np.int64)
    best[pairs.first], which[pairs.first] = pairs.iou, pairs.second
    return best, which

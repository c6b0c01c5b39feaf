"""An object's outline: polygons in image coordinates, filled by the even-odd rule."""

from collections.abc import Sequence
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dotboost.arrays import Array, Flags, Floats
from dotboost.geometry import boxes
from dotboost.geometry.warping import turning

Outline: TypeAlias = Sequence[Floats]


def trace(mask: Array) -> Outline:
    """The outline through the centres of a mask's border pixels, which `fill` turns back."""
    contours, _ = cv2.findContours(
        (mask != 0).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )
    return [contour[:, 0].astype(np.float32) + 0.5 for contour in contours]


def fill(outline: Outline, box: Floats, size: tuple[int, int]) -> Flags:
    """The mask of an outline within a box, resampled to `size` (width, height)."""
    zoom = np.divide(size, boxes.sides(box))
    pixels = [((polygon - box[:2]) * zoom - 0.5).clip(-1e6, 1e6) for polygon in outline]
    mask = np.zeros(size[::-1], np.uint8)
    cv2.fillPoly(mask, [np.rint(16 * points).astype(np.int32) for points in pixels], [1], shift=4)
    return mask.astype(np.bool_)


def circle() -> Floats:
    """32 points around the unit circle, its four extremes among them."""
    return np.exp(2j * np.pi * np.arange(32) / 32)[:, None].view(np.float64)


def ellipse(centre: ArrayLike, radii: ArrayLike, degrees: float = 0) -> Floats:
    """A polygon around an ellipse that is turned clockwise on screen."""
    return turned(circle() * np.asarray(radii) + np.asarray(centre), degrees, centre)


def turned(polygon: Floats, degrees: float, pivot: ArrayLike) -> Floats:
    """A polygon turned clockwise on screen about a point. Its corners keep their order."""
    return (polygon - np.asarray(pivot)) @ turning(np.radians(-degrees)).T + np.asarray(pivot)


def has_holes(outline: Outline) -> bool:
    """Whether one polygon starts inside another, so that filling each in turn would lose a hole."""
    if len(outline) < 2:
        return False
    polygons = [np.asarray(polygon, np.float32) for polygon in outline]
    starts = np.array([polygon[0] for polygon in polygons])
    for index, polygon in enumerate(polygons):
        near = ((starts >= polygon.min(axis=0)) & (starts <= polygon.max(axis=0))).all(axis=1)
        near[index] = False
        if any(cv2.pointPolygonTest(polygon, at, False) >= 0 for at in starts[near].tolist()):
            return True
    return False

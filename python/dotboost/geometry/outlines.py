"""An object's outline: polygons in image coordinates, filled by the even-odd rule."""

from collections.abc import Sequence
from typing import TypeAlias

import cv2
import numpy as np

from dotboost.arrays import Array, Flags, Floats
from dotboost.geometry import boxes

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

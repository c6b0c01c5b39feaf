"""Masks of pixels: growing them, and finding their connected regions."""

import cv2
import numpy as np

from dotboost.arrays import Array, Flags


def disc(radius: int) -> Array:
    distance = np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1])
    return (distance <= radius + 0.5).astype(np.uint8)


def grown(mask: Flags, radius: int) -> Flags:
    return cv2.dilate(mask.astype(np.uint8), disc(radius)) > 0


def shrunk(mask: Flags, radius: int) -> Flags:
    return ~grown(~mask, radius)


def border(shape: tuple[int, ...], width: int) -> Flags:
    """A mask of the pixels within this many of an image's sides."""
    mask = np.ones(shape, np.bool_)
    mask[width:-width, width:-width] = False
    return mask


def numbered(mask: Flags) -> Array:
    """Each pixel's connected region of a mask, counted from 1; and 0 outside the mask."""
    return cv2.connectedComponents(mask.astype(np.uint8))[1]


def touching(mask: Flags, seeds: Flags) -> Flags:
    """Those connected regions of a mask that hold one of the seeds."""
    regions = numbered(mask)
    return (np.bincount(regions[seeds & mask], minlength=regions.max() + 1) > 0)[regions]


def cut_by_border(regions: Array) -> Array:
    """The numbers of those numbered regions that reach the image's sides."""
    return np.setdiff1d(regions[border(regions.shape, 1)], [0])

"""Filters on float images of shape (h, w) or (channels, h, w)."""

from collections.abc import Callable

import cv2
import numpy as np

from dotboost.arrays import Array, Flags, Floats

# A wide window is applied to a copy so small that its sigma is this many pixels.
_COARSE_SIGMA = 2


def as_planes(pixels: Array) -> Floats:
    """An (h, w) or (h, w, channels) image as (channels, h, w) floats."""
    return np.ascontiguousarray(np.atleast_3d(pixels).transpose(2, 0, 1), np.float32)


def blurred(image: Array, sigma: float) -> Floats:
    if not sigma:
        return np.asarray(image, np.float32)
    return _each(
        lambda plane: cv2.GaussianBlur(plane, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE), image
    )


def local_mean(image: Array, sigma: float) -> Floats:
    """A Gaussian blur whose time does not grow with its sigma."""
    size = image.shape[:-3:-1]
    coarse = [max(1, round(side * _COARSE_SIGMA / sigma)) for side in size]

    def smoothed(plane: Array) -> Array:
        small = cv2.resize(plane, coarse, interpolation=cv2.INTER_AREA)
        return cv2.resize(blurred(small, _COARSE_SIGMA), size)

    return _each(smoothed, image)


def local_max(image: Array, radius: float) -> Floats:
    """The greatest value within a radius. A fraction of a pixel interpolates between whole ones."""
    whole = int(radius)

    def dilated(plane: Array) -> Array:
        inner = cv2.dilate(plane, _disc(whole))
        if radius == whole:
            return inner
        outer = cv2.dilate(plane, _disc(whole + 1))
        return cv2.addWeighted(inner, whole + 1 - radius, outer, radius - whole, 0)

    return _each(dilated, image)


def local_min(image: Floats, radius: float) -> Floats:
    return -local_max(-image, radius)


def grown(mask: Flags, radius: int) -> Flags:
    return cv2.dilate(mask.astype(np.uint8), _disc(radius)) > 0


def shrunk(mask: Flags, radius: int) -> Flags:
    return ~grown(~mask, radius)


def border(shape: tuple[int, ...], width: int) -> Flags:
    """A mask of the pixels within this many of an image's sides."""
    mask = np.ones(shape, np.bool_)
    mask[width:-width, width:-width] = False
    return mask


def contrast(image: Floats) -> float:
    """The range of the channel that has the widest, and at least one grey level."""
    return max(float(np.ptp(image, axis=(1, 2)).max()), 1)


def numbered_regions(mask: Flags) -> Array:
    """Each pixel's connected region of a mask, counted from 1; and 0 outside the mask."""
    return cv2.connectedComponents(mask.astype(np.uint8))[1]


def regions_touching(mask: Flags, seeds: Flags) -> Flags:
    """Those connected regions of a mask that hold one of the seeds."""
    regions = numbered_regions(mask)
    return (np.bincount(regions[seeds & mask], minlength=regions.max() + 1) > 0)[regions]


def gradients(image: Floats) -> tuple[Floats, Floats]:
    """The change per pixel across, and down."""
    across = _each(lambda plane: cv2.Sobel(plane, -1, 1, 0, scale=1 / 8), image)
    return across, _each(lambda plane: cv2.Sobel(plane, -1, 0, 1, scale=1 / 8), image)


def laplacian(image: Floats) -> Floats:
    return _each(lambda plane: cv2.Laplacian(plane, -1), image)


def _each(job: Callable[[Array], Array], image: Array) -> Floats:
    planes = np.asarray(image, np.float32)
    return job(planes) if planes.ndim == 2 else np.stack([job(plane) for plane in planes])


def _disc(radius: int) -> Array:
    distance = np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1])
    return (distance <= radius + 0.5).astype(np.uint8)

"""Filters on float images of shape (h, w) or (channels, h, w)."""

from collections.abc import Callable

import cv2
import numpy as np

from dotboost.arrays import Array, Floats
from dotboost.matcher import regions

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
        inner = cv2.dilate(plane, regions.disc(whole))
        if radius == whole:
            return inner
        outer = cv2.dilate(plane, regions.disc(whole + 1))
        return cv2.addWeighted(inner, whole + 1 - radius, outer, radius - whole, 0)

    return _each(dilated, image)


def local_min(image: Floats, radius: float) -> Floats:
    return -local_max(-image, radius)


def contrast(image: Floats) -> float:
    """The range of the channel that has the widest, and at least one grey level."""
    return max(float(np.ptp(image, axis=(1, 2)).max()), 1)


def gradients(image: Floats) -> tuple[Floats, Floats]:
    """The change per pixel across, and down."""
    across = _each(lambda plane: cv2.Sobel(plane, -1, 1, 0, scale=1 / 8), image)
    return across, _each(lambda plane: cv2.Sobel(plane, -1, 0, 1, scale=1 / 8), image)


def laplacian(image: Floats) -> Floats:
    return _each(lambda plane: cv2.Laplacian(plane, -1), image)


def _each(job: Callable[[Array], Array], image: Array) -> Floats:
    planes = np.asarray(image, np.float32)
    return job(planes) if planes.ndim == 2 else np.stack([job(plane) for plane in planes])

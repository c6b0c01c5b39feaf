"""Affine maps of points and of images. Points count pixel edges; OpenCV counts pixel centres."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dotboost import _core
from dotboost.arrays import Array, Bytes, Floats


def turning(radians: ArrayLike) -> Floats:
    """The 2 x 2 matrix of each angle, counter-clockwise on screen."""
    cos, sin = np.cos(radians), np.sin(radians)
    return np.stack([cos, sin, -sin, cos], axis=-1).reshape(*cos.shape, 2, 2)


def opencv_matrix(linear: Floats, shift: Floats) -> Floats:
    """Each map `linear @ point + shift`, as the 2 x 3 matrix that `cv2.warpAffine` takes."""
    return np.concatenate([linear, (shift + 0.5 * linear.sum(axis=-1) - 0.5)[..., None]], axis=-1)


def warped(image: Array, linear: Floats, shift: Floats, size: Array, repeat: bool = True) -> Array:
    """The image under `linear @ point + shift`. Beyond it, its edge is repeated, or else zero."""
    border = cv2.BORDER_REPLICATE if repeat else cv2.BORDER_CONSTANT
    return cv2.warpAffine(image, opencv_matrix(linear, shift), size.tolist(), borderMode=border)


def cropped(image: Bytes, box: Floats, size: tuple[int, int]) -> Bytes:
    """A box of an image at `size` (width, height), smoothed if that shrinks it."""
    step = float((box[2] - box[0]) / size[0])
    crop = _core.Pyramid(image, step).crop(box.tolist(), size)
    return crop if image.ndim == 3 else crop[..., 0]

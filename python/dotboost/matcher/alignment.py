"""Objects cut out of a scene, upright, in their templates' frames."""

import cv2
import numpy as np

from dotboost.arrays import Array, Bytes, Flags, Floats

# Cubic interpolation reads this many pixels to each side.
_KERNEL_RADIUS = 2
# The blur of a sharp image, as a Gaussian's sigma in its own pixels.
_PIXEL_BLUR = 0.5


def align(scene: Bytes, homography: Floats, size: tuple[int, int]) -> Bytes:
    """The object as a picture of its template's width and height. Beyond the scene it is black.

    `homography` takes the template's pixel centres to the scene's.
    """
    pixels, visible = resampled(scene, homography, np.zeros((2, *size[::-1]), np.float32))
    pixels[~visible] = 0
    return np.rint(pixels).clip(0, 255).astype(np.uint8)


def resampled(scene: Array, homography: Floats, flow: Floats) -> tuple[Floats, Flags]:
    """The scene at each of a template's pixels, and which of those lie in the scene.

    `flow` moves each pixel first, by a (2, h, w) array of x and y. An object that is larger than
    its template is smoothed, so that fine detail does not alias.
    """
    grid = np.indices(flow.shape[1:], np.float32)[::-1] + flow
    points = cv2.perspectiveTransform(cv2.merge(list(grid)), homography)
    x, y = cv2.split(points)
    height, width = scene.shape[:2]
    visible = (x >= -0.5) & (x <= width - 0.5) & (y >= -0.5) & (y <= height - 0.5)

    zoom = np.sqrt(cv2.contourArea(points[[0, 0, -1, -1], [0, -1, -1, 0]]) / x.size)
    sigma = _PIXEL_BLUR * np.sqrt(max(zoom**2 - 1, 0))
    margin = _KERNEL_RADIUS + 3 * sigma
    left, top = np.clip([x.min() - margin, y.min() - margin], 0, [width - 1, height - 1]).astype(
        int
    )
    right, bottom = np.maximum(0, [x.max() + margin, y.max() + margin]).astype(int) + 1
    near: Array = scene[top:bottom, left:right].astype(np.float32)
    if sigma:
        near = cv2.GaussianBlur(near, (0, 0), sigma)
    x, y = x - np.float32(left), y - np.float32(top)
    pixels: Array = cv2.remap(near, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return pixels, visible

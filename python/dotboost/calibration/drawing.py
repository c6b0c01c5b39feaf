"""A calibration's axes and grid over an image, by which a user can check it."""

import math

import cv2
import numpy as np

from dotboost.arrays import Array, Bytes
from dotboost.calibration.model import Calibration
from dotboost.io.pixels import with_channels

# About how many lines cross the frame, and the straight pieces that each is drawn in.
_LINES, _PIECES = 12, 200
_GRID, _X, _Y = (255, 190, 0), (60, 60, 255), (0, 200, 0)
# OpenCV takes a point's fraction in this many bits.
_FRACTION_BITS = 4


def draw_grid(calibration: Calibration, image: Bytes) -> tuple[Bytes, float]:
    """A BGR copy of the image under the world's grid, with the lines' spacing in world units."""
    canvas, size = with_channels(image, 3).copy(), np.array(image.shape[1::-1])
    rough = calibration.pixel_size * size.max() / _LINES
    decade = 10.0 ** math.floor(math.log10(rough))
    step = decade * min((1, 2, 5, 10), key=lambda factor: abs(math.log(factor * decade / rough)))
    thickness = max(1, round(size.max() / 900))

    def draw(points: Array, colour: tuple[int, int, int], width: int) -> None:
        pixels = calibration.to_pixels(points)
        # Far outside the frame, a lens's model may bring a line back in.
        is_true = np.abs(calibration.to_world(pixels) - points).max(axis=1) < step / 100
        shown = is_true & (np.abs(pixels - size / 2) < size).all(axis=1)
        pieces = np.stack([pixels[:-1], pixels[1:]], axis=1)[shown[:-1] & shown[1:]]
        fixed = list(np.rint((pieces - 0.5) * 2**_FRACTION_BITS).astype(np.int32))
        cv2.polylines(canvas, fixed, False, colour, width, cv2.LINE_AA, _FRACTION_BITS)

    # The grid starts from the point of the plane that is nearest to the frame's middle.
    offsets = np.linspace(-0.5, 0.5, 9)[np.argsort(np.abs(np.arange(9) - 4))]
    seen = calibration.to_world([size * (0.5 + x, 0.5 + y) for x in offsets for y in offsets])
    for middle in np.rint(seen[np.isfinite(seen).all(axis=1)][:1] / step):
        reach = 2 * _LINES
        for line in range(-reach, reach + 1):
            across = np.linspace((-reach, line), (reach, line), _PIECES)
            for points in (across, across[:, ::-1]):
                draw((middle + points) * step, _GRID, thickness)
    for name, direction, colour in [("x", (1, 0), _X), ("y", (0, 1), _Y)]:
        axis = np.linspace((0, 0), direction, _PIECES) * 2 * step
        draw(axis, colour, 3 * thickness)
        tip = calibration.to_pixels(1.15 * axis[-1])
        if ((tip > 0) & (tip < size)).all():
            place = np.rint(tip + np.multiply((-6, 6), thickness)).astype(int).tolist()
            font = (cv2.FONT_HERSHEY_SIMPLEX, 0.9 * thickness)
            cv2.putText(canvas, name, place, *font, colour, 2 * thickness, cv2.LINE_AA)
    return canvas, step

"""EXIF orientation: a number from 1 to 8 that says how stored pixels are flipped and turned."""

from dotboost.arrays import Array

ORIENTATION_TAG = 274
UPRIGHT = 1


def upright(pixels: Array, orientation: int) -> Array:
    """A view of stored pixels as they are to be shown. An unknown orientation changes nothing."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::rows, ::columns]

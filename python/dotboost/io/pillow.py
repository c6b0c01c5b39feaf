"""What is read through Pillow: its own images, HEIC and AVIF files, and animations."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from dotboost.arrays import Array
from dotboost.io.decoding import decoding
from dotboost.io.files import reading
from dotboost.io.orientation import ORIENTATION_TAG, UPRIGHT


def pixels(image: Any) -> Array:
    """A PIL image as upright grey or BGR pixels."""
    from PIL.ImageOps import exif_transpose

    image = exif_transpose(image)
    if image.mode in ("1", "L", "F") or image.mode.startswith("I"):
        return np.asarray(image)
    return np.asarray(image.convert("RGBA" if image.mode == "P" else "RGB"))[..., 2::-1]


def alpha(image: Any) -> Array:
    """A PIL image's upright alpha channel."""
    from PIL.ImageOps import exif_transpose

    return np.asarray(exif_transpose(image).convert("RGBA"))[..., 3]


def open_heif(file: BinaryIO) -> Any:
    """A HEIC or AVIF file as a PIL image that is not yet decoded."""
    from PIL.AvifImagePlugin import AvifImageFile
    from pillow_heif import HeifImageFile, get_file_mimetype

    is_avif = "avif" in get_file_mimetype(file)
    return (AvifImageFile if is_avif else HeifImageFile)(file)


def animation(path: Path) -> Iterator[tuple[float, Array]]:
    """Each frame of a GIF or WebP file with its time in seconds, if it has several."""
    with reading(path) as file, decoding(path):
        head = file.read(21)
        # Only an extended WebP can be animated, and it has a flag for that.
        if not (head.startswith(b"GIF") or (head[12:16] == b"VP8X" and head[20] & 2)):
            return
        from PIL import Image, ImageSequence

        image, milliseconds = Image.open(file), 0
        for frame in ImageSequence.Iterator(image) if getattr(image, "is_animated", False) else ():
            yield milliseconds / 1000, pixels(frame)
            milliseconds += frame.info.get("duration", 0)


def exif_orientation(content: bytes) -> int:
    """The orientation in a block of EXIF data. A damaged block is ignored, as viewers do."""
    from PIL.Image import Exif

    exif = Exif()
    try:
        with warnings.catch_warnings(action="ignore"):
            exif.load(content)
            return exif.get(ORIENTATION_TAG, UPRIGHT)
    except Exception:
        return UPRIGHT

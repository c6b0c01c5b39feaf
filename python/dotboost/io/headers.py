"""What an image file says of itself, read without decoding it."""

import os
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from dotboost.arrays import Floats
from dotboost.errors import DotboostError
from dotboost.io import pillow, tiff
from dotboost.io.decoding import NOT_AN_IMAGE, SIGNATURE_BYTES, decoding, format_of
from dotboost.io.files import reading
from dotboost.io.orientation import ORIENTATION_TAG, UPRIGHT


class Header(NamedTuple):
    """The size of the pixels as they are stored, and EXIF's orientation from 1 to 8."""

    width: int
    height: int
    orientation: int

    @property
    def upright_size(self) -> tuple[int, int]:
        return (self.height, self.width) if self.orientation > 4 else (self.width, self.height)

    def turned_upright(self, points: Floats) -> Floats:
        """Stored points as they lie in the upright picture, for an orientation of 5 to 8."""
        x, y = points[..., 0], points[..., 1]
        across = self.height - y if self.orientation in (6, 7) else y
        return np.stack([across, self.width - x if self.orientation in (7, 8) else x], axis=-1)


def read_header(path: Path) -> Header:
    """The header of an image, or of its first frame. It agrees with what `decode` gives."""
    with reading(path) as file, decoding(path):
        format = format_of(file.read(SIGNATURE_BYTES))
        file.seek(0)
        if format == "tiff":
            with tiff.open_frames(path) as frames:
                first = next(frames)
                (width, height), orientation = first.size, first.orientation
        elif format == "heif":
            with pillow.open_heif(file) as image:
                (width, height), orientation = image.size, image.getexif().get(ORIENTATION_TAG, 0)
        else:
            import imagesize

            info = imagesize.get_info(file, dpi=False, colors=False, exif_rotation=False)
            width, height = info.width, info.height
            # imagesize reads the orientation of a JPEG alone.
            orientation = info.rotation if format == "jpeg" else chunk_orientation(file, format)
        if min(width, height) < 1:
            raise DotboostError(f"cannot read {path}: {NOT_AN_IMAGE}")
    return Header(width, height, orientation if orientation in range(1, 9) else UPRIGHT)


def chunk_orientation(file: BinaryIO, format: str) -> int:
    """The orientation in the EXIF chunk of a PNG or WebP file, which may follow the pixels."""
    if format not in ("png", "webp"):
        return UPRIGHT
    file.seek(8 if format == "png" else 12)
    while len(head := file.read(8)) == 8:
        if format == "png":
            size, name = struct.unpack(">I4s", head)
            trailer = 4
        else:
            name, size = struct.unpack("<4sI", head)
            trailer = size % 2
        if name.lower() == b"exif":
            return pillow.exif_orientation(file.read(size))
        file.seek(size + trailer, os.SEEK_CUR)
    return UPRIGHT

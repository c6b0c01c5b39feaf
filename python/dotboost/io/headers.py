"""What an image file says of itself, read without decoding it."""

from pathlib import Path
from typing import NamedTuple

import imagesize
import numpy as np

from dotboost.arrays import Floats
from dotboost.errors import DotboostError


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
    try:
        info = imagesize.get_info(path, dpi=False, colors=False, exif_rotation=False)
    except Exception:
        info = None
    if info is None or min(info.width, info.height) < 1:
        raise DotboostError(f"cannot read {path}: it is not an image, or is cut short")
    return Header(info.width, info.height, info.rotation)

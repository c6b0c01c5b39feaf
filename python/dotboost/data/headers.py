"""What an image file says of itself, read without decoding it."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dotboost.arrays import Floats
from dotboost.errors import DotboostError

MOST_PIXELS = 500_000_000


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


def _parse(source: Any) -> Header | None:
    import imagesize

    try:
        info = imagesize.get_info(
            source, dpi=False, colors=False, exif_rotation=False, channels=False
        )
    except Exception:
        return None
    return (
        Header(info.width, info.height, info.rotation) if min(info.width, info.height) > 0 else None
    )


def read_header(path: Path) -> Header:
    if header := _parse(path):
        return header
    raise DotboostError(f"cannot read {path}: it is not an image, or is cut short")


def check_size(content: bytes, path: Path) -> None:
    """Refuse a file that would decode to too many pixels. What is not an image fails later."""
    if (header := _parse(io.BytesIO(content))) and header.width * header.height > MOST_PIXELS:
        size = f"{header.width} x {header.height}"
        raise DotboostError(
            f"{path} is {size}, over the limit of {MOST_PIXELS // 10**6} megapixels"
        )

"""What the decoders share: telling formats apart, and turning their failures into errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import cv2

from dotboost.errors import DotboostError
from dotboost.io.pixels import MOST_PIXELS, TOO_LARGE

# How many of a file's first bytes `format_of` needs.
SIGNATURE_BYTES = 12
# Upright, grey or BGR, and at the file's own bit depth.
OPENCV_AS_SHOWN = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
NOT_AN_IMAGE = "it is not an image, or is cut short"


def format_of(content: bytes) -> Literal["tiff", "heif", "jpeg", "png", "webp", "other"]:
    """The format of an image, by its signature: suffixes are often wrong. HEIF includes AVIF."""
    if content.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return "tiff"
    if content.startswith(b"\xff\xd8\xff"):
        return "jpeg"
    if content.startswith(b"\x89PNG"):
        return "png"
    if content[4:8] == b"ftyp":
        return "heif"
    return "webp" if content[8:12] == b"WEBP" else "other"


def check_size(path: Path, pixels: int) -> None:
    """Refuse an image by what its header says, before memory is taken for it."""
    if pixels > MOST_PIXELS:
        raise DotboostError(f"{path} {TOO_LARGE}")


@contextmanager
def decoding(path: Path | str) -> Iterator[None]:
    """Blame the file for whatever a library raises: parsers fail in any way on damaged input."""
    try:
        yield
    except (DotboostError, MemoryError):
        raise
    except ImportError as error:
        raise DotboostError(f"cannot read {path}: a library is not installed: {error}") from error
    except Exception as error:
        raise DotboostError(f"cannot read {path}: {NOT_AN_IMAGE} ({error!s:.200})") from error

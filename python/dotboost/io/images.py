"""Any image that a user brings, as 8-bit grey or BGR pixels."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import cv2
import numpy as np

from dotboost.arrays import Array, Bytes, Flags
from dotboost.errors import DotboostError
from dotboost.io.files import PathLike, as_path, for_opencv, read_file, walk, write_file
from dotboost.io.pixels import TOO_LARGE, ValueRange, to_8_bit

SUFFIXES = frozenset(
    {".avif", ".bmp", ".dib", ".gif", ".heic", ".heif", ".j2k", ".jfif", ".jp2", ".jpe", ".jpeg"}
    | {".jpg", ".mpo", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)
_AS_SHOWN = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH


class PillowImage(Protocol):
    """What dotboost uses of a PIL image, so that it need not depend on Pillow."""

    @property
    def mode(self) -> str: ...
    def convert(self, mode: str) -> Any: ...


Image: TypeAlias = Array | PillowImage | PathLike


def as_pixels(image: Image, value_range: ValueRange | None = None) -> Bytes:
    """A contiguous uint8 array of shape (h, w) or (h, w, 3). An array that is one is not copied."""
    if isinstance(image, np.ndarray):
        return to_8_bit(image, value_range, "the image")
    if isinstance(image, str | os.PathLike):
        return to_8_bit(decode(as_path(image, "the image")), value_range, str(image))
    if hasattr(image, "mode") and hasattr(image, "convert"):
        return to_8_bit(_from_pillow(image), value_range, "the image")
    kind = type(image).__name__
    raise DotboostError(f"an image must be a NumPy array, a PIL image or a path, got {kind}")


def opaque_part(image: Image) -> Flags | None:
    """Where an image's alpha channel is at least half on, if any of it is not."""
    if isinstance(image, str | os.PathLike):
        array = decode(as_path(image, "the image"), cv2.IMREAD_UNCHANGED)
    else:
        array = image if isinstance(image, np.ndarray) else np.asarray(image.convert("RGBA"))
    if array.shape[2:] != (4,):
        return None
    opaque = array[..., 3] > array[..., 3].max() / 2
    return opaque if opaque.any() and not opaque.all() else None


def decode(path: Path, flags: int = _AS_SHOWN) -> Array:
    """A file's pixels. By default they are upright, at their own depth, and without alpha."""
    first, *second = islice(decode_pages(path, flags), 2)
    # A far smaller second page is a preview.
    if second and 2 * len(second[0]) > len(first):
        raise DotboostError(f"{path} has several pages: dotboost.stream takes each as a frame")
    return first


def decode_pages(path: Path, flags: int = _AS_SHOWN) -> Iterator[Array]:
    """Each page of a TIFF file in turn, or the one picture of any other."""
    content = read_file(path)
    # Unlike `imread`, `imdecode` refuses a truncated JPEG.
    packed, paged = np.frombuffer(content, np.uint8), content[:2] in (b"II", b"MM")
    count = cv2.imcount(for_opencv(path)) if paged else 1
    for page in range(max(1, count)):
        try:
            found = (
                cv2.imdecodemulti(packed, flags, None, (page, page + 1))[1]
                if count > 1
                else [cv2.imdecode(packed, flags)]
            )
        except cv2.error as error:
            if "CV_IO_MAX_IMAGE" in str(error):
                raise DotboostError(f"{path} {TOO_LARGE}") from error
            found = []
        if not len(found) or found[0] is None:
            raise DotboostError(f"cannot read {path}: it is not an image, or is cut short")
        yield found[0]


def write_image(path: Path, pixels: Bytes) -> None:
    write_file(path, cv2.imencode(path.suffix, pixels)[1].tobytes(), durable=False)


def image_files(folder: Path) -> list[Path]:
    """The images in a folder and below it, in order, without hidden files and folders."""
    return [path for path in walk(folder) if path.suffix.lower() in SUFFIXES]


def _from_pillow(image: Any) -> Array:
    from PIL import ImageOps

    try:
        upright = ImageOps.exif_transpose(image)
        if upright.mode in ("1", "L", "F") or upright.mode.startswith("I"):
            return np.asarray(upright)
        return np.asarray(upright.convert("RGB"))[..., ::-1]
    except (OSError, ValueError) as error:
        raise DotboostError(f"cannot read the PIL image: {error}") from error

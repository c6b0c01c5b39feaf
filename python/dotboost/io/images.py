"""Any image that a user brings, as 8-bit grey or BGR pixels."""

import io
import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import cv2
import numpy as np

from dotboost.arrays import Array, Bytes, Flags
from dotboost.errors import DotboostError
from dotboost.io import jpeg, pillow, tiff
from dotboost.io.decoding import (
    NOT_AN_IMAGE,
    OPENCV_AS_SHOWN,
    SIGNATURE_BYTES,
    check_size,
    decoding,
    format_of,
)
from dotboost.io.files import PathLike, as_path, read_all, reading, walk, write_file
from dotboost.io.folders import select
from dotboost.io.headers import chunk_orientation
from dotboost.io.orientation import upright
from dotboost.io.pixels import TOO_LARGE, ValueRange, to_8_bit

SUFFIXES = frozenset(
    {".avif", ".bmp", ".dib", ".gif", ".heic", ".heif", ".j2k", ".jfif", ".jp2", ".jpe", ".jpeg"}
    | {".jpg", ".mpo", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
    | {".hif", ".jpf", ".jpx"}
)


class PillowImage(Protocol):
    """What dotboost uses of a PIL image, so that Pillow is imported only when needed."""

    @property
    def mode(self) -> str: ...
    def convert(self, mode: str) -> Any: ...


Image: TypeAlias = Array | PillowImage | PathLike


def as_pixels(image: Image, value_range: ValueRange | None = None) -> Bytes:
    """A contiguous uint8 array of shape (h, w) or (h, w, 3). An array that is one is not copied."""
    name = str(image) if isinstance(image, str | os.PathLike) else "the image"
    return to_8_bit(as_array(image), value_range, name)


def as_array(image: Image) -> Array:
    """An image's upright pixels, at their own bit depth."""
    if isinstance(image, np.ndarray):
        return image
    if isinstance(image, str | os.PathLike):
        return decode(as_path(image, "the image"))
    if hasattr(image, "mode") and hasattr(image, "convert"):
        with decoding("the PIL image"):
            return pillow.pixels(image)
    kind = type(image).__name__
    raise DotboostError(f"an image must be a NumPy array, a PIL image or a path, got {kind}")


def opaque_part(image: Image) -> Flags | None:
    """Where an image's alpha channel is at least half on, if any of it is not."""
    if isinstance(image, str | os.PathLike):
        alpha = _decode_alpha(as_path(image, "the image"))
    elif isinstance(image, np.ndarray):
        alpha = image[..., 3] if image.shape[2:] == (4,) else None
    else:
        alpha = pillow.alpha(image)
    if alpha is None:
        return None
    opaque = alpha > alpha.max() / 2
    return opaque if opaque.any() and not opaque.all() else None


def decode(path: Path) -> Array:
    """A file's pixels: upright, grey or BGR, and at their own bit depth."""
    content = _content_unless_tiff(path)
    if content is None:
        with tiff.open_frames(path) as frames:
            first = next(frames)
            # Where one picture is wanted, a far smaller one after it is a preview of any shape.
            if any(2 * frame.size[1] > first.size[1] for frame in frames):
                raise DotboostError(f"{path} has several pages, and one image is needed here")
            return first.pixels()
    if (format := format_of(content)) == "heif":
        with decoding(path):
            return pillow.pixels(_open_heif(path, content))
    if format == "webp":
        # OpenCV 5 applies a WebP's orientation, and 4.12 does not.
        stored = _with_opencv(path, content, OPENCV_AS_SHOWN | cv2.IMREAD_IGNORE_ORIENTATION)
        return upright(stored, chunk_orientation(io.BytesIO(content), "webp"))
    return _with_opencv(path, content, OPENCV_AS_SHOWN)


def decode_frames(path: Path) -> Iterator[tuple[float | None, Array]]:
    """The pages of a TIFF stack, or the frames of an animation with their times in seconds.

    A file that holds one picture gives nothing, and is not decoded.
    """
    suffix = path.suffix.lower()
    if suffix in (".tif", ".tiff") and _content_unless_tiff(path) is None:
        with tiff.open_frames(path) as frames:
            if len(first_two := list(islice(frames, 2))) > 1:
                yield from ((None, frame.pixels()) for frame in chain(first_two, frames))
    elif suffix in (".gif", ".webp"):
        yield from pillow.animation(path)


def write_image(path: Path, pixels: Bytes) -> None:
    """Write an image in the format that its suffix names."""
    encoded, content = cv2.imencode(path.suffix, pixels)
    if not encoded:
        height, width = pixels.shape[:2]
        raise DotboostError(
            f"cannot write {path}: its format cannot hold {width} x {height} pixels"
        )
    write_file(path, content.tobytes(), durable=False)


def image_files(folder: Path) -> list[Path]:
    """The images in a folder and below it, in order, without hidden files and folders."""
    return list(select(walk(folder), SUFFIXES, folder))


def _content_unless_tiff(path: Path) -> bytes | None:
    """A file's bytes; or None for a TIFF, which may be larger than memory and is read in parts."""
    with reading(path) as file:
        return None if format_of(file.read(SIGNATURE_BYTES)) == "tiff" else read_all(file, path)


def _decode_alpha(path: Path) -> Array | None:
    content = _content_unless_tiff(path)
    if content is None:
        with tiff.open_frames(path) as frames:
            return next(frames).alpha()
    if format_of(content) == "heif":
        with decoding(path):
            return pillow.alpha(_open_heif(path, content))
    # Asked to keep alpha, OpenCV ignores the orientation.
    stored = _with_opencv(path, content, cv2.IMREAD_UNCHANGED)
    if stored.shape[2:] != (4,):
        return None
    return upright(stored[..., 3], chunk_orientation(io.BytesIO(content), format_of(content)))


def _open_heif(path: Path, content: bytes) -> Any:
    image = pillow.open_heif(io.BytesIO(content))
    check_size(path, image.width * image.height)
    return image


def _with_opencv(path: Path, content: bytes, flags: int) -> Array:
    pixels = _imdecode(path, content, flags)
    # Unlike `imread`, `imdecode` refuses a JPEG without its end marker, be it whole or not.
    if format_of(content) == "jpeg" and (pixels is None or jpeg.looks_cut(content, pixels)):
        jpeg.check_whole(path, content, strict=pixels is None)
        pixels = _imdecode(path, content + jpeg.END_MARKER, flags) if pixels is None else pixels
    if pixels is None:
        raise DotboostError(f"cannot read {path}: {NOT_AN_IMAGE}")
    return pixels


def _imdecode(path: Path, content: bytes, flags: int) -> Array | None:
    try:
        return cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise DotboostError(f"{path} {TOO_LARGE}") from error
        if error.code == cv2.Error.StsNoMem:
            raise MemoryError from error
        return None

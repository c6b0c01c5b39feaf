"""Any image that a user brings, as 8-bit grey or BGR pixels."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import cv2
import numpy as np

from dotboost.arrays import Array, Bytes, Flags
from dotboost.errors import DotboostError, check_pair
from dotboost.files import PathLike, as_path, for_opencv, read_file, walk, write_file

SUFFIXES = frozenset(
    [".bmp", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"]
)
# OpenCV's decoders have the same limit, which they apply to a file's header.
MOST_PIXELS = 1 << 30
_TOO_LARGE = f"is over the limit of {MOST_PIXELS:,} pixels"
_AS_SHOWN = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
# The full scales that sensors and programs commonly use.
_FULL_SCALES = (1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0)
# Scaling never makes the noise stronger than this many grey levels.
_MOST_NOISE = 5.0


class PillowImage(Protocol):
    """What dotboost uses of a PIL image, so that it need not depend on Pillow."""

    @property
    def mode(self) -> str: ...
    def convert(self, mode: str) -> Any: ...


Image: TypeAlias = Array | PillowImage | PathLike
ValueRange: TypeAlias = tuple[float, float]


def as_pixels(image: Image, value_range: ValueRange | None = None) -> Bytes:
    """A contiguous uint8 array of shape (h, w) or (h, w, 3). An array that is one is not copied."""
    if isinstance(image, np.ndarray):
        return _to_bytes(image, value_range, "the image")
    if isinstance(image, str | os.PathLike):
        return _to_bytes(decode(as_path(image, "the image")), value_range, str(image))
    if hasattr(image, "mode") and hasattr(image, "convert"):
        return _to_bytes(_from_pillow(image), value_range, "the image")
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


def with_channels(pixels: Bytes, channels: int) -> Bytes:
    """The pixels as grey (1) or BGR (3)."""
    if (pixels.ndim == 3) == (channels == 3):
        return pixels
    converted: Array = cv2.cvtColor(
        pixels, cv2.COLOR_GRAY2BGR if channels == 3 else cv2.COLOR_BGR2GRAY
    )
    return converted


def check_value_range(value_range: Any) -> ValueRange | None:
    if value_range is None:
        return None
    low, high = check_pair("value_range", value_range, -1e300, 1e300)
    if low == high:
        raise DotboostError(f"value_range must not be empty, got {value_range!r}")
    return low, high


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
                raise DotboostError(f"{path} {_TOO_LARGE}") from error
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


def _to_bytes(array: Array, value_range: ValueRange | None, name: str) -> Bytes:
    shape = array.shape
    if len(shape) == 3 and shape[2] in (1, 4):
        array = array[..., 0] if shape[2] == 1 else array[..., :3]
    elif len(shape) != 2 and shape[2:] != (3,):
        raise DotboostError(f"{name} must have shape (h, w) or (h, w, 1, 3 or 4), got {shape}")
    if not array.size:
        raise DotboostError(f"{name} is empty: its shape is {shape}")
    if shape[0] * shape[1] > MOST_PIXELS:
        raise DotboostError(f"{name} {_TOO_LARGE}")
    if array.dtype == np.uint8:
        return np.ascontiguousarray(array)
    if array.dtype == np.bool_:
        return np.ascontiguousarray(array, np.uint8) * np.uint8(255)
    if array.dtype.kind not in "iuf":
        raise DotboostError(f"{name} must hold real numbers, got {array.dtype}")
    least, most = float(array.min()), float(array.max())
    if not np.isfinite(most - least):
        raise DotboostError(f"{name} holds NaN or infinite values")
    low, high = value_range or _own_range(array, least, most)
    # Double precision only where single would lose the picture: far from zero, or out of range.
    single = 1e-30 < max(abs(low), abs(high), abs(least), abs(most)) < min(1e30, 1e4 * (high - low))
    scaled = np.subtract(array, low, dtype=np.float32 if single else np.float64, order="C")
    np.clip(scaled, 0, high - low, out=scaled)
    scaled /= (high - low) / 255
    return np.rint(scaled, out=scaled).astype(np.uint8)


def _own_range(array: Array, least: float, most: float) -> ValueRange:
    """The usual full scale that the values fill a fair part of, or else their own span."""
    whole = array.dtype.kind != "f"
    full = next((scale for scale in _FULL_SCALES[whole:] if most <= scale), np.inf)
    low, span = (0.0, full) if least >= 0 and most - least >= full / 4 else (least, most - least)
    rows = array[:: max(1, len(array) // 64)].astype(np.float64)
    bends = np.abs(np.diff(rows, 2, axis=1))
    # For Gaussian noise, the lower quartile of a second difference is 0.78 deviations.
    noise = float(np.quantile(bends, 0.25)) / 0.78 if bends.size else 0.0
    span = max(span, 255 * noise / _MOST_NOISE, 255.0 if whole else 1e-9 * abs(low) + 1e-300)
    return low, low + span

"""Arrays of any depth and layout, as 8-bit grey or BGR pixels."""

from typing import Any, TypeAlias

import cv2
import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Bytes
from dotboost.errors import DotboostError, check_pair

ValueRange: TypeAlias = tuple[float, float]
# OpenCV's decoders have the same limit, which they apply to a file's header.
MOST_PIXELS = 1 << 30
TOO_LARGE = f"is over the limit of {MOST_PIXELS:,} pixels"
# The core takes these types as they are.
_CORE_TYPES = frozenset(map(np.dtype, [np.uint16, np.int16, np.float32, np.float64]))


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


def to_8_bit(array: Array, value_range: ValueRange | None, name: str) -> Bytes:
    """Contiguous pixels of shape (h, w) or (h, w, 3). `name` stands for the array in errors."""
    shape = array.shape
    if len(shape) == 3 and shape[2] in (1, 4):
        array = array[..., 0] if shape[2] == 1 else array[..., :3]
    elif len(shape) != 2 and shape[2:] != (3,):
        raise DotboostError(f"{name} must have shape (h, w) or (h, w, 1, 3 or 4), got {shape}")
    if not array.size:
        raise DotboostError(f"{name} is empty: its shape is {shape}")
    if shape[0] * shape[1] > MOST_PIXELS:
        raise DotboostError(f"{name} {TOO_LARGE}")
    if array.dtype == np.uint8:
        return np.ascontiguousarray(array)
    if array.dtype == np.bool_:
        return np.ascontiguousarray(array, np.uint8) * np.uint8(255)
    if array.dtype.kind not in "iuf":
        raise DotboostError(f"{name} must hold real numbers, got {array.dtype}")
    if array.dtype not in _CORE_TYPES:
        whole = np.can_cast(array.dtype, np.int64) or (
            array.dtype.kind == "u" and array.max() < 2**63
        )
        with np.errstate(over="ignore"):
            array = array.astype(np.int64 if whole else np.float64)
    try:
        pixels = _core.to_8_bit(np.require(array, requirements=["C", "A"]), value_range)
    except DotboostError as error:
        raise DotboostError(str(error).replace("the image", name)) from None
    return pixels.reshape(array.shape)

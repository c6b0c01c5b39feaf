"""Arrays of any depth and layout, as 8-bit grey or BGR pixels."""

from typing import Any, TypeAlias

import cv2
import numpy as np

from dotboost.arrays import Array, Bytes
from dotboost.errors import DotboostError, check_pair

ValueRange: TypeAlias = tuple[float, float]
# OpenCV's decoders have the same limit, which they apply to a file's header.
MOST_PIXELS = 1 << 30
TOO_LARGE = f"is over the limit of {MOST_PIXELS:,} pixels"
# The full scales that sensors and programs commonly use.
_FULL_SCALES = (1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0)
# Scaling never makes the noise stronger than this many grey levels.
_MOST_NOISE = 5.0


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

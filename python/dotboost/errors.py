"""The one exception and the one warning, and the argument checks that raise the first."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from dotboost._core import DotboostError

__all__ = [
    "DotboostError",
    "DotboostWarning",
    "check_choice",
    "check_fields",
    "check_instance",
    "check_integer",
    "check_number",
    "check_pair",
    "listed",
]
Choice = TypeVar("Choice")


class DotboostWarning(UserWarning):
    """Some input was repaired or skipped."""


def check_number(name: str, value: object, low: float, high: float = math.inf) -> float:
    """The value as a float, if it is a number from `low` to `high`."""
    # An int compares exactly, however large: only then is it safe to convert.
    if not isinstance(value, float | int | Real) or not low <= value <= min(high, 1e300):  # type: ignore[operator]
        raise DotboostError(f"{name} must be a number {_span(low, high)}, got {value!r:.80}")
    return float(value)


def check_integer(name: str, value: object, low: int, high: float = math.inf) -> int:
    """The value as an int, if it is a whole number from `low` to `high`."""
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise DotboostError(f"{name} must be a whole number {_span(low, high)}, got {value!r:.80}")
    return int(value)


def check_pair(
    name: str, value: Any, low: float, high: float, ordered: bool = True
) -> tuple[float, float]:
    """Two numbers from `low` to `high`; if they are `ordered`, the lesser first."""
    try:
        first, second = map(float, value)
    except (TypeError, ValueError, OverflowError):
        first = second = math.nan
    if not (low <= first <= high and low <= second <= high) or (ordered and first > second):
        kind = "(least, greatest)" if ordered else "two numbers"
        raise DotboostError(f"{name} must be {kind} {_span(low, high)}, got {value!r:.80}")
    return first, second


def check_choice(name: str, value: Choice, choices: tuple[Any, ...]) -> Choice:
    if not isinstance(value, str | int | np.bool_) or value not in choices:
        raise DotboostError(
            f"{name} must be one of {listed(map(repr, choices))}, got {value!r:.80}"
        )
    return choices[choices.index(value)]


def check_instance(name: str, value: Choice, kind: type) -> Choice:
    """The value, if it is of this kind or None."""
    if not isinstance(value, kind | None):
        raise DotboostError(f"{name} must be a {kind.__name__}, got {type(value).__name__}")
    return value


def check_fields(
    settings: object,
    integers: Mapping[str, tuple[int, int]],
    numbers: Mapping[str, tuple[float, float]],
    choices: Mapping[str, tuple[Any, ...]],
) -> None:
    """Check a frozen dataclass's fields, each named with its range, and give them plain types."""
    values = vars(settings)
    values |= {name: check_integer(name, values[name], *span) for name, span in integers.items()}
    values |= {name: check_number(name, values[name], *span) for name, span in numbers.items()}
    values |= {name: check_choice(name, values[name], some) for name, some in choices.items()}


def _span(low: float, high: float) -> str:
    return f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, with a count in place of a long tail."""
    unique = list(dict.fromkeys(map(str, names)))
    tail = f" and {len(unique) - most} more" if len(unique) > most else ""
    return (", ".join(unique[:most]) or "none") + tail

"""What every reader makes of its files, before images are found and classes are numbered."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from dotboost.errors import DotboostError
from dotboost.geometry.outlines import Outline


class Mark(NamedTuple):
    """One box as a file gives it. An ignored box with no name is ignored for every class."""

    box: tuple[float, float, float, float]
    name: str | None
    ignored: bool = False
    outline: Outline | None = None
    metadata: Any = None

    @classmethod
    def around(cls, outline: Outline, name: str, ignored: bool = False) -> Self:
        points = np.concatenate(outline)
        (x0, y0), (x1, y1) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        return cls((x0, y0, x1, y1), name, ignored, outline)


@dataclass
class Entry:
    """One image as a label file describes it."""

    file: Path
    # The names that the image may go by, the likeliest first.
    names: list[str]
    marks: list[Mark] = field(default_factory=list)
    # The width and height that the file records, or zeros.
    size: tuple[float, float] = (0, 0)
    # True if coordinates are shares of the image's sides.
    relative: bool = False
    # As in `Sample`, but with classes by name.
    complete: bool = True
    unlabelled_classes: frozenset[str] = frozenset()
    negatives: list[tuple[float, float, float, float]] = field(default_factory=list)


@dataclass
class Reading:
    entries: list[Entry] = field(default_factory=list)
    # Class names in the order that the files give, if they give one.
    classes: list[str] = field(default_factory=list)
    # What was passed over or put right, and where.
    problems: list[tuple[str, str]] = field(default_factory=list)


@contextmanager
def blamed_on(place: object) -> Iterator[None]:
    """Turns whatever a malformed file provokes into an error that names the place."""
    try:
        yield
    except KeyError as error:
        raise DotboostError(f"{place}: an entry lacks {error}") from error
    except (ValueError, TypeError, AttributeError, IndexError, ArithmeticError, OSError) as error:
        named = isinstance(error, DotboostError) and str(place) in str(error)
        raise DotboostError(str(error) if named else f"{place}: {error}") from error


def number(text: Any) -> float:
    """A coordinate, whose decimal mark may be a comma."""
    try:
        return float(text.replace(",", ".") if isinstance(text, str) else text)
    except (TypeError, ValueError):
        raise DotboostError(f"expected a number, got {text!r:.60}") from None


def flag(value: Any) -> bool:
    return str(value).strip().lower() in ("1", "1.0", "true", "yes")


def points(values: Any) -> np.typing.NDArray[np.float32]:
    """Rows of x and y, from nested or flat numbers."""
    return np.array(values, np.float64).reshape(-1, 2).clip(-1e9, 1e9).astype(np.float32)

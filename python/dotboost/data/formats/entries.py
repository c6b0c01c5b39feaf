"""What every reader makes of a label file, before images are found and classes are numbered."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from dotboost.arrays import Floats
from dotboost.errors import DotboostError
from dotboost.geometry.outlines import Outline, turned

Box: TypeAlias = tuple[float, float, float, float]
# What was passed over or put right, and where.
Problems: TypeAlias = list[tuple[str, str]]
# Stands for the extension in the name of an image of which only the stem is known.
ANY_SUFFIX = ".*"


class Annotation(NamedTuple):
    """One object as a file gives it. An ignored box with no name is ignored for every class."""

    box: Box
    name: str | None
    ignored: bool = False
    outline: Outline | None = None
    # Whatever else the tool recorded. A field is kept only if the user names it.
    fields: Mapping[str, Any] = {}
    # What `Dataset.save` wrote, which the user has already chosen.
    metadata: Any = None

    @classmethod
    def around(cls, outline: Outline, name: str | None, ignored: bool = False) -> Self:
        """The annotation of an outline, with its bounds as the box."""
        corners = np.concatenate(outline)
        (x0, y0), (x1, y1) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
        return cls((x0, y0, x1, y1), name, ignored, outline)

    def rotated(self, degrees: float, pivot: tuple[float, float] | None = None) -> Self:
        """The box turned clockwise about a point or its centre, with its corners as the outline."""
        if not degrees:
            return self
        x0, y0, x1, y1 = self.box
        corners = points([x0, y0, x1, y0, x1, y1, x0, y1])
        outline = [turned(corners, degrees, pivot or ((x0 + x1) / 2, (y0 + y1) / 2))]
        return self._replace(box=self.around(outline, None).box, outline=outline)


@dataclass(eq=False)
class ImageRecord:
    """One image as a label file describes it."""

    file: Path
    # The names that the image may go by, the likeliest first.
    names: list[str]
    annotations: list[Annotation] = field(default_factory=list)
    # The width and height that the file records, or zeros.
    size: tuple[float, float] = (0, 0)
    # True if coordinates are shares of the image's sides.
    relative: bool = False
    # The split that the file itself puts the image in.
    subset: str = ""
    # As in `Sample`, but with classes by name.
    complete: bool = True
    unlabelled_classes: frozenset[str] = frozenset()
    negatives: list[Box] = field(default_factory=list)
    # True if the label file holds a copy of the image.
    embedded: bool = False
    # True if nothing is lost should the image not exist, as for an empty frame of a video.
    optional: bool = False
    # Why the file could not be read. It stops the load only if this record is wanted.
    error: DotboostError | None = None
    # The files that fit the names, once they have been looked for. More than one is ambiguous.
    images: list[Path] = field(default_factory=list)

    @property
    def exists(self) -> bool:
        """Whether there is an image; or may be, behind a file too damaged to name any."""
        return bool(self.images) or self.embedded or not self.names


@dataclass(eq=False)
class LabelFile:
    """A file, and all that its reader found in it."""

    path: Path
    # Empty if no reader recognised the file.
    format: str = ""
    records: list[ImageRecord] = field(default_factory=list)
    # Class names in the order that the file gives, if it gives one.
    classes: list[str] = field(default_factory=list)
    problems: Problems = field(default_factory=list)
    # True if the images are one set, whatever their folders are called.
    undivided: bool = False
    error: DotboostError | None = None

    def add(self, *names: str, **details: Any) -> ImageRecord:
        """Add a record of the image that has one of these names."""
        self.records.append(ImageRecord(self.path, list(names), **details))
        return self.records[-1]

    def add_own_image(self, written: str = "", **details: Any) -> ImageRecord:
        """Add a record of the image that this file is named after, as a.txt or as a.png.txt.

        Renaming a pair of files leaves the name that is `written` inside stale, so that comes last.
        """
        stem = self.path.stem
        if written.replace("\\", "/").rpartition("/")[2].rpartition(".")[0] == stem:
            return self.add(written, **details)
        return self.add(stem + ANY_SUFFIX, stem, *filter(None, [written]), **details)

    def fail(self, error: DotboostError, one_per_image: bool) -> None:
        """Put one record that holds the error in place of whatever was read."""
        self.error, self.records = error, []
        add = self.add_own_image if one_per_image else self.add
        add(error=error)

    def pass_over(self, kind: object, place: object) -> None:
        """Note a shape that is not read, such as a point or a line."""
        self.problems.append((f"passed over shapes of the kind {kind}", str(place)))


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


def class_name(value: Any) -> str:
    """A class's name as text, without the spaces or NULs that pad it."""
    if value is None or not (name := str(value).replace("\0", "").strip()):
        raise DotboostError("a class has no name")
    return name


def flag(value: Any) -> bool:
    return str(value).strip().lower() in ("1", "1.0", "true", "yes")


def points(values: Any) -> Floats:
    """Rows of x and y, from nested or flat numbers."""
    return np.array(values, np.float64).reshape(-1, 2).clip(-1e9, 1e9).astype(np.float32)


def from_corner(x: float, y: float, width: float, height: float) -> Box:
    return x, y, x + width, y + height


def from_centre(x: float, y: float, width: float, height: float) -> Box:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2

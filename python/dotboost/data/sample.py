"""One image with its labels."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from unicodedata import normalize

import numpy as np

from dotboost.arrays import Array, Bytes, Flags, Floats, Indices
from dotboost.data.embedded import EmbeddedImage
from dotboost.errors import DotboostError
from dotboost.geometry import boxes
from dotboost.geometry.outlines import Outline, fill
from dotboost.io.images import Image, as_pixels
from dotboost.io.pixels import ValueRange

DEFAULT_CLASS = "object"
EVERY_CLASS = -1


@dataclass(frozen=True, eq=False)
class Label:
    """One box. An ignored one is never a positive, never a negative, and never scored."""

    box: Floats
    class_id: int
    ignored: bool = False
    outline: Outline | None = None
    metadata: Any = None


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """An image, read when it is asked for, and the objects in it."""

    source: Image | EmbeddedImage
    labels: Sequence[Label] = ()
    # The file's path, or the image's place in the list that it came from.
    name: str = field(default="")
    # False if objects other than the labelled ones may be in the image.
    complete: bool = True
    # The classes that nobody looked for in this image, because its own data set lacked them.
    unlabelled_classes: frozenset[int] = frozenset()
    # Boxes known to hold no object, such as suggestions that the user rejected.
    negatives: Floats = field(default_factory=lambda: _boxes([]))

    @property
    def path(self) -> Path | None:
        """The image's file, if it has one."""
        return self.source if isinstance(self.source, Path) else None

    def image(self, value_range: ValueRange | None = None) -> Bytes:
        """The pixels, as 8-bit grey or BGR."""
        source = self.source
        return as_pixels(
            source.decode() if isinstance(source, EmbeddedImage) else source, value_range
        )

    @property
    def objects(self) -> list[Label]:
        return [label for label in self.labels if not label.ignored]

    @property
    def xyxy(self) -> Floats:
        return _boxes(self.objects)

    @property
    def class_id(self) -> Indices:
        return np.array([label.class_id for label in self.objects], np.int64)

    @property
    def metadata(self) -> list[Any]:
        return [label.metadata for label in self.objects]

    @property
    def ignore(self) -> Floats:
        """The boxes to ignore."""
        return _boxes([label for label in self.labels if label.ignored])

    def masks(self) -> Flags:
        """Each object's outline as an (n, h, w) array. An object that has none gets no pixels."""
        height, width = self.image().shape[:2]
        whole = np.array([0, 0, width, height], np.float32)
        masks = [fill(label.outline or [], whole, (width, height)) for label in self.objects]
        return np.array(masks, np.bool_).reshape(-1, height, width)

    def read(
        self, value_range: ValueRange | None = None, clip: bool = True
    ) -> tuple[Bytes, Self, int]:
        """The pixels, and what `repaired` gives for their size."""
        pixels = self.image(value_range)
        return pixels, *self.repaired((pixels.shape[1], pixels.shape[0]), clip)

    def repaired(self, size: tuple[int, int] | None, clip: bool = True) -> tuple[Self, int]:
        """With corners in order, boxes clipped to the image and empty ones dropped; and a count.

        A box that overhangs by a pixel or less is clipped without being counted. Without `clip`,
        one that is partly in the image stays whole, as COCO scores it.
        """
        given = _boxes(self.labels)
        pairs: Array = np.sort(np.nan_to_num(given).reshape(-1, 2, 2), axis=1).reshape(-1, 4)
        fixed = boxes.clipped(pairs, size) if size else pairs
        usable = np.isfinite(given).all(axis=1) & (boxes.sides(fixed) >= 1).all(axis=1)
        fixed = fixed if clip else pairs
        faults = ~usable | (np.abs(fixed - given) > 1).any(axis=1)
        labels = [replace(self.labels[i], box=fixed[i]) for i in np.flatnonzero(usable).tolist()]
        return replace(self, labels=labels), int(faults.sum())

    def __repr__(self) -> str:
        return f"<Sample {self.name}: {len(self.objects)} objects, {len(self.ignore)} ignored>"


def plain_metadata(value: Any, name: str) -> Any:
    """The value as it will come back from a file."""

    def listed(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        raise TypeError(f"it holds a {type(item).__name__}")

    try:
        return json.loads(json.dumps(value, default=listed))
    except (TypeError, ValueError, RecursionError) as error:
        raise DotboostError(f"the metadata of {name} must fit JSON: {error}") from error


def tidy_class_name(name: str) -> str:
    """The name with single spaces, and with one form of each accented letter."""
    return normalize("NFC", " ".join(name.split()))


def ordered_classes(names: set[str]) -> list[str]:
    """In order. Small whole numbers keep their own value as `class_id`, even with gaps."""
    numbers = [str(number) for number in range(1000)]
    if names and names <= set(numbers):
        return numbers[: max(map(int, names)) + 1]
    return sorted(names)


def _boxes(labels: Sequence[Label]) -> Floats:
    return np.array([label.box for label in labels], np.float32).reshape(-1, 4)

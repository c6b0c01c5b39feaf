"""A boosted sum of masked templates, with a floor under each running score."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dotboost import _core
from dotboost.arrays import Array, Bytes, Floats
from dotboost.geometry import boxes

NO_FLOOR = np.iinfo(np.int16).min


class Window(NamedTuple):
    """A grid of cells. `margin` of them on each side lie outside the object's box."""

    columns: int
    rows: int
    margin: int = 1

    @classmethod
    def of(cls, aspect: float, cells: int) -> Self:
        columns, rows = np.rint(boxes.sides_of(np.sqrt(cells), aspect)).clip(2, cells // 2)
        return cls(int(columns) + 2, int(rows) + 2)

    @property
    def inner(self) -> Floats:
        """The box's width and height in cells."""
        return np.array([self.columns, self.rows], np.float32) - 2 * self.margin

    @property
    def aspect(self) -> float:
        return float(np.log(self.inner[0] / self.inner[1]))


@dataclass(frozen=True, eq=False)
class Cascade:
    """The arrays have one entry per template, in the order in which they are tried."""

    # One byte per cell, or zero where the mask removed the cell.
    templates: Bytes
    # A template adds `table[clip(similarity - offset, 0, 15)]` to the score.
    offsets: Bytes
    tables: NDArray[np.int8]
    floors: NDArray[np.int16]
    # The log aspect ratio of the examples behind the template, or NaN if it came from none.
    aspects: NDArray[np.float32]
    # Large windows get a head start: from this size on, this score for each doubling.
    favour: NDArray[np.float32] = field(default_factory=lambda: np.array([1, 0], np.float32))
    # For `inspect`: the mean picture of each view cluster.
    portraits: Bytes = field(default_factory=lambda: np.empty((0, 1, 1, 3), np.uint8))

    @property
    def window(self) -> Window:
        return Window(self.templates.shape[2], self.templates.shape[1])

    def compiled(self, row_step: int = 1) -> _core.Cascade:
        arrays = (self.templates, self.offsets, self.tables, self.floors, self.aspects)
        return _core.Cascade((self.window.margin, row_step, self.favour.tolist()), *arrays)

    def with_floors(self, floors: ArrayLike) -> Self:
        return replace(self, floors=np.clip(floors, NO_FLOOR, -NO_FLOOR - 1).astype(np.int16))

    def enlarged(self, factor: float) -> Self:
        """The cascade for pictures that are this much larger."""
        return replace(self, favour=self.favour * np.array([factor, 1], np.float32))

    def traces(self, samples: Bytes) -> Array:
        """Each sample's running score after each template, as (templates, samples)."""
        similarities = _core.Samples(samples).similarities(self.templates)
        steps = zip(similarities, self.offsets, self.tables, strict=True)
        return np.cumsum([votes(*step) for step in steps], axis=0, dtype=np.int32)


def votes(similarities: Bytes, offset: int, table: NDArray[np.int8]) -> NDArray[np.int8]:
    """What one template adds to the score of each sample."""
    return table[np.clip(np.arange(256) - offset, 0, len(table) - 1)].take(similarities)

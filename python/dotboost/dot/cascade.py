"""A boosted sum of masked templates, with a rejection threshold after each."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dotboost import _core
from dotboost.arrays import Array, Bytes, Floats, Indices
from dotboost.errors import DotboostError
from dotboost.geometry import boxes

NO_REJECTION = np.iinfo(np.int16).min


class Window(NamedTuple):
    """A grid of cells. `margin` of them on each side lie outside the object's box."""

    columns: int
    rows: int
    margin: int = 1

    @classmethod
    def of(cls, aspect: float, cells: int, margin: int = 1) -> Self:
        """The window whose box has this log aspect ratio, and about this many cells."""
        columns, rows = np.rint(boxes.sides_of(np.sqrt(cells), aspect)).clip(2, cells // 2)
        return cls(int(columns) + 2 * margin, int(rows) + 2 * margin, margin)

    @property
    def inner(self) -> Floats:
        """The box's width and height in cells."""
        return np.array([self.columns, self.rows], np.float32) - 2 * self.margin

    @property
    def aspect(self) -> float:
        return float(np.log(self.inner[0] / self.inner[1]))


@dataclass(frozen=True)
class SizeBonus:
    """A starting score for large windows: from this size on, so much for each doubling."""

    from_size: float = 1.0
    per_octave: float = 0.0


@dataclass(frozen=True)
class Turn:
    """The turned box that an upright window stands for."""

    # Radians, counter-clockwise on screen.
    angle: float
    # Its width and height, over the window's size.
    sides: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Cascade:
    """The arrays have one entry per template, in the order in which they are tried."""

    # One byte per cell, or zero where the mask removed the cell.
    templates: Bytes
    # A template adds `table[clip(similarity - offset, 0, 15)]` to the score.
    offsets: Bytes
    tables: NDArray[np.int8]
    rejection_thresholds: NDArray[np.int16]
    # The log aspect ratio of the examples behind the template, or NaN if it came from none.
    log_aspects: NDArray[np.float32]
    size_bonus: SizeBonus = field(default_factory=SizeBonus)
    margin: int = 1
    turn: Turn | None = None
    # For `inspect`: the mean picture of each view cluster.
    cluster_means: Bytes = field(default_factory=lambda: np.empty((0, 1, 1, 3), np.uint8))
    # For `transfer`: the position in the training data of the object that gave the template, or -1
    # if none did; and 1 if it was mirrored.
    examples: Indices | None = None

    @property
    def window(self) -> Window:
        return Window(self.templates.shape[2], self.templates.shape[1], self.margin)

    def to_record(self, row_step: int, class_id: int = 0) -> dict[str, Any]:
        """The cascade as the core takes it."""
        return vars(self) | {
            "log_aspects": np.nan_to_num(self.log_aspects),
            "has_aspect": np.isfinite(self.log_aspects).astype(np.uint8),
            "row_step": row_step,
            "class_id": class_id,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        parts = {field.name: record[field.name] for field in fields(cls) if field.name in record}
        parts["turn"] = Turn(**record["turn"]) if record.get("turn") else None
        parts["log_aspects"] = np.where(record["has_aspect"], record["log_aspects"], np.nan)
        parts["size_bonus"] = SizeBonus(**record["size_bonus"])
        examples, count = parts.get("examples"), len(parts["templates"])
        if examples is not None and (examples.shape, examples.dtype) != ((count, 2), np.int64):
            raise DotboostError("a cascade's examples do not fit its templates")
        return cls(**parts)

    def with_rejection_thresholds(self, rejection_thresholds: ArrayLike) -> Self:
        return replace(
            self,
            rejection_thresholds=np.clip(
                rejection_thresholds, NO_REJECTION, -NO_REJECTION - 1
            ).astype(np.int16),
        )

    def enlarged(self, factor: float) -> Self:
        """The cascade for pictures that are this much larger."""
        return replace(
            self, size_bonus=replace(self.size_bonus, from_size=self.size_bonus.from_size * factor)
        )

    def traces(self, samples: Bytes) -> Array:
        """Each sample's running score after each template, as (templates, samples)."""
        return np.cumsum(self._votes(samples)[1], axis=0, dtype=np.int32)

    def fired(self, samples: Bytes) -> Floats:
        """The share of each template's cells that each sample matches, as (templates, samples).

        It is zero where the template does not vote for the sample.
        """
        similarities, cast = self._votes(samples)
        cells = np.maximum(1, np.count_nonzero(self.templates, axis=(1, 2)))
        return np.where(cast > 0, similarities / cells[:, None].astype(np.float32), 0)

    def _votes(self, samples: Bytes) -> tuple[Bytes, NDArray[np.int8]]:
        similarities = _core.Samples(samples).similarities(self.templates)
        steps = zip(similarities, self.offsets, self.tables, strict=True)
        return similarities, np.array([votes(*step) for step in steps])


def votes(similarities: Bytes, offset: int, table: NDArray[np.int8]) -> NDArray[np.int8]:
    """What one template adds to the score of each sample."""
    return table[np.clip(np.arange(256) - offset, 0, len(table) - 1)].take(similarities)

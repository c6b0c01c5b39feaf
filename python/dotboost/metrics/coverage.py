"""How well a prior's windows cover the objects."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dotboost.arrays import Floats
from dotboost.metrics.selection import Selection

WINDOWS = (10, 30, 100, 300, 1000, 3000, 10_000)


@dataclass(frozen=True, eq=False, repr=False)
class Coverage(Selection):
    """For each number of windows per image, each object's greatest IoU with one of them."""

    windows: tuple[int, ...]
    overlaps: Floats
    images: int

    def recall(self, overlap: float = 0.5) -> Floats:
        """The share of the objects that some window overlaps this much, by number of windows."""
        return (self.overlaps >= overlap).mean(axis=1)

    @property
    def area(self) -> Floats:
        """The area under the curve of recall against overlap, from 0 to 1: the mean best IoU."""
        return self.overlaps.mean(axis=1)

    def figures(self) -> dict[str, Any]:
        """Every number, by name, as plain data."""
        return {
            **super().figures(),
            "images": self.images,
            "objects": self.overlaps.shape[1],
            "windows": list(self.windows),
            "recall": self.recall().tolist(),
            "overlap_recall_area": self.area.tolist(),
        }

    def __repr__(self) -> str:
        pairs = zip(self.windows, np.asarray(self.recall()), strict=True)
        recalls = ", ".join(f"{share:.0%} with {n}" for n, share in pairs)
        return f"<{self._heading()}: recall {recalls} windows>"

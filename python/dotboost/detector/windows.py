"""The shapes of the scanning windows, from the shapes of the boxes."""

from typing import NamedTuple, Self

import numpy as np

from dotboost import boxes
from dotboost.arrays import Floats

# A box this far from its window in log aspect ratio still overlaps it with an IoU of 0.68.
REACH = 0.42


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


def choose_aspects(aspects: Floats, most: int) -> Floats:
    """The fewest log aspect ratios that leave nearly every box within reach of one."""
    for count in range(1, most + 1):
        middles = np.quantile(aspects, (np.arange(count) + 0.5) / count)
        for _ in range(10 if count > 1 else 0):
            nearest = np.abs(aspects[:, None] - middles).argmin(axis=1)
            middles = np.array([aspects[nearest == k].mean() for k in np.unique(nearest)])
        if np.quantile(np.abs(aspects[:, None] - middles).min(axis=1), 0.92) <= REACH:
            break
    return middles

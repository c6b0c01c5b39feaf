"""Boxes spread over many pictures: the form in which the core is asked about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dotboost import _core
from dotboost.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Regions:
    pictures: Sequence[_core.Pyramid]
    # For each box, which of the pictures it is in.
    picture: Indices
    # Rows of x0, y0, x1, y1. A fifth column turns a box about its centre, by radians.
    rects: Floats

    @classmethod
    def one_each(cls, pictures: Sequence[_core.Pyramid], rects: Sequence[Floats]) -> Self:
        rows = np.array(rects, np.float32) if len(rects) else np.empty((0, 4), np.float32)
        return cls(pictures, np.arange(len(pictures)), rows)

    @classmethod
    def grouped(cls, pictures: Sequence[_core.Pyramid], rects: Sequence[Floats]) -> Self:
        """From one array of boxes for each picture."""
        picture = np.repeat(np.arange(len(pictures)), [len(part) for part in rects])
        return cls(pictures, picture, np.vstack(rects))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        firsts = np.cumsum([0] + [len(part.pictures) for part in parts])
        return cls(
            [picture for part in parts for picture in part.pictures],
            np.concatenate(
                [part.picture + first for part, first in zip(parts, firsts, strict=False)]
            ),
            np.vstack([part.rects for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.picture)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.pictures, self.picture[rows], self.rects[rows])

    @property
    def xyxy(self) -> Floats:
        """The boxes before any turn."""
        return self.rects[:, :4]

    def at(self, rects: Floats) -> Self:
        """Other boxes in the same pictures."""
        return type(self)(self.pictures, self.picture, rects)

    def picture_sizes(self) -> Indices:
        """For each box, its picture's width and height."""
        return np.array([picture.size for picture in self.pictures]).reshape(-1, 2)[self.picture]

    @property
    def raw(self) -> tuple[Sequence[_core.Pyramid], Indices, np.typing.NDArray[np.float32]]:
        picture = np.ascontiguousarray(self.picture, np.int64)
        return self.pictures, picture, np.ascontiguousarray(self.rects, np.float32)

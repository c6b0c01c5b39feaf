"""Which boxes of two sets overlap, upright or turned, in time near linear in their number."""

from typing import NamedTuple

import numpy as np

from dotboost.arrays import Flags, Floats, Indices
from dotboost.geometry import boxes, turned_boxes


class Pairs(NamedTuple):
    """Parallel arrays: an index into each of two sets, and how much those two boxes overlap."""

    first: Indices
    second: Indices
    iou: Floats
    # The share of the first box that lies in the second.
    share_inside: Floats

    def where(self, index: Flags | Indices) -> "Pairs":
        """The pairs that a mask or positions select."""
        return Pairs(
            self.first[index], self.second[index], self.iou[index], self.share_inside[index]
        )


def overlapping(a: Floats, b: Floats) -> Pairs:
    """Every pair that shares some area. Both sets are (n, 4) boxes, or both (n, 4, 2) corners."""
    a, b, turned = a.astype(np.float64), b.astype(np.float64), a.ndim == 3
    upright_a, upright_b = (turned_boxes.bounds(a), turned_boxes.bounds(b)) if turned else (a, b)
    shape = turned_boxes if turned else boxes
    parts = [(np.arange(0), np.arange(0), np.empty(0))]
    for rows, columns in boxes.neighbours(upright_a, upright_b):
        near = np.nonzero(boxes.intersection(upright_a[rows, None], upright_b[columns]) > 0)
        first, second = rows[near[0]], columns[near[1]]
        shared = shape.intersection(a[first], b[second])
        some = shared > 0
        parts.append((first[some], second[some], shared[some]))
    first, second, shared = (np.concatenate(column) for column in zip(*parts, strict=True))
    area = shape.areas(a)[first]
    return Pairs(first, second, shared / (area + shape.areas(b)[second] - shared), shared / area)


def greatest(index: Indices, overlap: Floats, count: int) -> Floats:
    """For each of `count` boxes, the greatest overlap among the pairs that it is in, or 0."""
    best = np.zeros(count)
    np.maximum.at(best, index, overlap)
    return best

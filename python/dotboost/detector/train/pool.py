"""The templates that the booster chooses from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dotboost.arrays import Array, Bytes, Floats, Indices
from dotboost.dot.cascade import Window

# Each round's templates come from the whole window, and from around this many random spots.
_SPOTS = 5
# A template's cell holds the bits that have more than this share of the cell's contrast.
_LEAST_BIT_SHARE = 0.1
# A template's cell holds up to this many of its strongest directions, for 25 pixels in the cell.
_DIRECTIONS = 7


@dataclass(frozen=True, eq=False)
class Pool:
    templates: Bytes
    # 1 if a match speaks for an object, -1 if against.
    signs: Floats
    # The log aspect ratio of the examples behind each template, or NaN.
    aspects: Floats
    # As in `Cascade.examples`.
    examples: Indices

    @classmethod
    def of(
        cls,
        templates: Bytes,
        sign: float,
        aspect: float = np.nan,
        example: tuple[int, int] = (-1, 0),
    ) -> Self:
        signs, aspects = (np.full(len(templates), value, np.float32) for value in (sign, aspect))
        return cls(templates, signs, aspects, np.full((len(templates), 2), example, np.int64))

    @classmethod
    def empty(cls, window: Window) -> Self:
        return cls.of(np.empty((0, window.rows, window.columns), np.uint8), 1)

    @classmethod
    def joined(cls, pools: Sequence[Self]) -> Self:
        parts = [(pool.templates, pool.signs, pool.aspects, pool.examples) for pool in pools]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def directions_per_cell(cell_pixels: int) -> int:
    """How many directions a template's cell may hold: fewer in a cell with fewer pixels."""
    return int(np.clip(round(_DIRECTIONS * cell_pixels**2 / 25), 1, _DIRECTIONS))


def strongest_cells(templates: Bytes, strengths: Array, count: int | Array) -> Bytes:
    """Each template with all but its `count` strongest cells zeroed."""
    order = np.argsort(-strengths.reshape(len(templates), -1), axis=1, kind="stable")
    ranks = np.argsort(order, axis=1)
    return templates * (ranks < np.reshape(count, (-1, 1))).reshape(templates.shape)


def contrast_pool(contrast: Floats, most_cells: int, rng: np.random.Generator) -> Pool:
    """Templates of the bits that are most frequent in one class and least in the other.

    `contrast` is each bit's weighted frequency in the positives less that in the negatives, as
    (rows, columns, 8). Cells are taken from the whole window, and from around a few spots.
    """
    rows, columns = np.indices(contrast.shape[:2])
    counts = np.tile(np.maximum(1, most_cells // np.array([4, 2, 1])), _SPOTS + 1)
    pools = []
    for sign in (1, -1):
        favoured = np.maximum(sign * contrast, 0)
        worth = favoured.sum(axis=2)
        bits = np.packbits(
            favoured > _LEAST_BIT_SHARE * worth[..., None], axis=2, bitorder="little"
        )[..., 0]
        odds = worth.ravel().astype(np.float64) ** 2 + 1e-30
        spots = rng.choice(worth.size, (_SPOTS, 1, 1), p=odds / odds.sum())
        distances = (rows - rows.flat[spots]) ** 2 + (columns - columns.flat[spots]) ** 2
        distances = np.repeat(np.vstack([0 * distances[:1], distances]), 3, axis=0)
        strengths = worth * np.exp(-distances / (1.5 * counts[:, None, None]))
        templates = strongest_cells(np.broadcast_to(bits, strengths.shape), strengths, counts)
        pools.append(Pool.of(templates, sign))
    return Pool.joined(pools)

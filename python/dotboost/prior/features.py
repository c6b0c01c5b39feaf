"""Random features of a patch: generalised Haar features, HOG entries, and its position."""

from __future__ import annotations

from typing import Literal

import numpy as np

from dotboost.arrays import Bytes, Indices
from dotboost.prior.recipe import PriorRecipe
from dotboost.prior.trees import Layout

Kind = Literal["haar", "hog"]
KINDS = ("haar", "hog")
# The channels of each of the core's sets. A cell's x and y follow them.
_CHANNELS = {"descriptor": 16, "colour": 3, "hog": 36}
# The descriptor's channels are directions, three of colour, and edge strength.
_DIRECTIONS, _COLOURS = range(12), range(12, 15)
# The features that one tree chooses from. Each is worked out once for every patch.
_POOL = 1200
# The share of the descriptor's Haar features that are one rectangle alone.
_SINGLE_RECTANGLES = 0.3
# The descriptor's cell, in sizes of the median object, and its limits in cells of a patch.
_CELL, _FEWEST_CELLS, _MOST_CELLS = 0.2, 4, 32
# The paper halves its patch to 128 pixels, which is 16 HOG cells. 64 is the most for the core.
_PAPER_CELLS = {"hog": 16, "colour": 64}
_LEAST_CELL_PIXELS = 2.0


def layout_for(
    kind: Kind, recipe: PriorRecipe, patch: float, object_size: float, position: bool
) -> Layout:
    """The cells and channels that the features read, for sizes in pixels."""
    if recipe.descriptor:
        channel_set = "descriptor"
        cell = np.clip(_CELL * object_size, patch / _MOST_CELLS, patch / _FEWEST_CELLS)
    else:
        channel_set = "hog" if kind == "hog" else "colour"
        cell = patch / _PAPER_CELLS[channel_set]
    cell_pixels = max(_LEAST_CELL_PIXELS, float(cell))
    return Layout(cell_pixels, max(2, round(patch / cell_pixels)), position, channel_set)


def count_channels(layout: Layout) -> int:
    """The channels of a cell, with those of its position."""
    return _CHANNELS[layout.channel_set] + 2 * layout.position


def feature_pool(
    kind: Kind, layout: Layout, edges: bool, position: float, rng: np.random.Generator
) -> Bytes:
    """Rows of two rectangles, each as channel, left, top, right and bottom.

    The feature is the difference of their means. An empty second one leaves the first's alone.
    `position` is the share of features that are the patch's x or y.
    """
    cells, channels = layout.patch_cells, _CHANNELS[layout.channel_set]
    if layout.channel_set == "descriptor":
        pool = _descriptor_features(kind, cells, edges, rng)
    else:
        pool = _paper_features(kind, cells, channels, rng)
    placed = pool[: round(position * _POOL)]
    placed[:] = [[0, *[cells // 2] * 2, *[cells // 2 + 1] * 2], [0] * 5]
    placed[:, 0, 0] = np.resize([channels, channels + 1], len(placed))
    return pool.reshape(_POOL, 10).astype(np.uint8)


def _descriptor_features(kind: Kind, cells: int, edges: bool, rng: np.random.Generator) -> Indices:
    shape = (_POOL, 2, 2)
    if kind == "hog":
        channel, extent = rng.choice(_DIRECTIONS, _POOL), np.ones(shape, int)
    else:
        channel = rng.choice(range(_CHANNELS["descriptor"]) if edges else _COLOURS, _POOL)
        extent = np.exp(rng.uniform(0, np.log(cells * 0.75), shape)).astype(int)
    # Most rectangles lie towards the middle, where the patch says most about its own place.
    corner = np.rint(rng.beta(2, 2, shape) * (cells - extent)).astype(int)
    pool = np.dstack([np.repeat(channel[:, None], 2, axis=1), corner, corner + extent])
    pool[(kind == "hog") | (rng.random(_POOL) < _SINGLE_RECTANGLES), 1] = 0
    return pool


def _paper_features(kind: Kind, cells: int, channels: int, rng: np.random.Generator) -> Indices:
    """One entry of any HOG block in the patch, or any two rectangles in any colours."""
    channel = rng.integers(channels, size=(_POOL, 2))
    if kind == "hog":
        # A block also covers the next cell each way.
        corner = rng.integers(cells - 1, size=(_POOL, 2, 2))
        return np.dstack([channel, corner, corner + 1]) * [[1], [0]]
    ends = rng.integers(cells, size=(2, _POOL, 2, 2))
    return np.dstack([channel, ends.min(axis=0), ends.max(axis=0) + 1])

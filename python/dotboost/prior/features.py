"""Random features of a patch: generalised Haar features, HOG entries, and its position."""

from __future__ import annotations

from typing import Literal

import numpy as np

from dotboost.arrays import Bytes

Kind = Literal["haar", "hog"]
KINDS = ("haar", "hog")
# The channels, in the core's order: directions, three of colour, edge strength, then x and y.
_DIRECTIONS, _COLOURS, _ALL, _POSITION = range(12), range(12, 15), range(16), (16, 17)
_POOL = 1200


def feature_pool(
    kind: Kind, cells: int, edges: bool, position: float, rng: np.random.Generator
) -> Bytes:
    """Rows of two rectangles, each as channel, left, top, right and bottom.

    The feature is the difference of their means. An empty second one leaves the first's alone.
    `position` is the share of features that are the patch's x or y.
    """
    shape = (_POOL, 2, 2)
    if kind == "hog":
        channel, extent = rng.choice(_DIRECTIONS, _POOL), np.ones(shape, int)
    else:
        channel = rng.choice(_ALL if edges else _COLOURS, _POOL)
        extent = np.exp(rng.uniform(0, np.log(cells * 0.75), shape)).astype(int)
    # Most rectangles lie towards the middle, where the patch says most about its own place.
    corner = np.rint(rng.beta(2, 2, shape) * (cells - extent)).astype(int)
    pool = np.dstack([np.repeat(channel[:, None], 2, axis=1), corner, corner + extent])
    pool[(kind == "hog") | (rng.random(_POOL) < 0.3), 1] = 0
    placed = pool[: round(position * _POOL)]
    placed[:] = [[0, *[cells // 2] * 2, *[cells // 2 + 1] * 2], [0] * 5]
    placed[:, 0, 0] = np.resize(_POSITION, len(placed))
    return pool.reshape(_POOL, 10).astype(np.uint8)

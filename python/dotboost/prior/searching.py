"""Driving any scoring function: first where the prior points, then around what scored best."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dotboost import _core
from dotboost.arrays import Floats, Indices
from dotboost.errors import DotboostError
from dotboost.geometry import boxes
from dotboost.prior.grid import Grid

Scorer: TypeAlias = Callable[[Any, Floats], ArrayLike]

# The share of the budget that the prior's own windows get.
PROPOSED = 0.4
# For each later round: how far it shifts a window, as a share of a side, and how many windows it
# tries at each peak. So the rounds look ever closer, around ever fewer peaks.
_ROUNDS = ((0.16, 4), (0.12, 8), (0.09, 12), (0.07, 16), (0.06, 20))
# Size deviates by this share of what position does.
_ZOOM = 0.8
# The IoU, and the share of one within another, above which windows are one peak to climb, and one
# place to report. A share above 1 is never reached.
_SAME_PEAK, _SAME_PLACE = (0.55, 1.1), (0.4, 0.7)
# Draws are counted in bins this wide, as a share of a side. Modes overlap by at most this much.
_BIN, _SAME_MODE = 0.3, (0.6, 1.1)


def modes(draws: Floats, count: int) -> Floats:
    """Windows where many draws lie, densest first. They cover far more than as many draws do."""
    sizes = np.rint(np.log(boxes.sizes(draws)) / _BIN)
    pitch = _BIN * boxes.sides_of(np.exp(sizes * _BIN), np.mean(boxes.aspects(draws)))
    # One number for each bin: its column, its row and its size.
    keys = np.rint(boxes.centres(draws) / pitch) @ [2.0**28, 2.0**8] + sizes
    _, bins, counts = np.unique(keys, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(bins, side) / counts for side in draws.T])
    densest = means[np.argsort(-counts, kind="stable")[: 5 * count]].astype(np.float32)
    return np.vstack([densest[_core.suppress(densest, _SAME_MODE)], draws[:count]])[:count]


def search(
    proposals: Floats,
    score: Callable[[Floats], ArrayLike],
    budget: int,
    grid: Grid | None,
    batch: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The best window at each place that was tried, best first, and its score."""
    tried, scores = np.empty((0, 4), np.float32), np.empty(0)

    def attempt(windows: Floats, most: int) -> None:
        nonlocal tried, scores
        both = np.vstack([tried, grid.snap(windows) if grid else windows])
        firsts = np.sort(np.unique(both, axis=0, return_index=True)[1])
        fresh = both[firsts[firsts >= len(tried)][:most]]
        results = [
            _checked(score, fresh[first : first + batch]) for first in range(0, len(fresh), batch)
        ]
        tried, scores = np.vstack([tried, fresh]), np.concatenate([scores, *results])

    def peaks(overlap: tuple[float, float]) -> Indices:
        order = np.argsort(-scores, kind="stable")
        return order[_core.suppress(tried[order], overlap)]

    attempt(proposals, len(proposals))
    for done, (spread, tries) in enumerate(_ROUNDS):
        share = (budget - len(tried)) // (len(_ROUNDS) - done)
        # Twice as many are drawn, since some will have been tried.
        best = tried[np.resize(peaks(_SAME_PEAK)[: 1 + share // tries], 2 * share)]
        shift = rng.normal(0, spread, (len(best), 2))
        zoom = rng.normal(0, _ZOOM * spread, (len(best), 1))
        extent = boxes.sides(best)
        nudge = shift * np.sqrt(extent * extent.min(axis=1, keepdims=True))
        attempt(boxes.around(boxes.centres(best) + nudge, extent * np.exp(zoom)), share)
    kept = peaks(_SAME_PLACE)
    return tried[kept], scores[kept]


def _checked(score: Callable[[Floats], ArrayLike], windows: Floats) -> Floats:
    returned = score(windows.copy())
    try:
        scores = np.asarray(returned, np.float64).ravel()
    except (TypeError, ValueError, OverflowError) as error:
        raise DotboostError(f"score must return numbers: {error}") from error
    if len(scores) != len(windows) or np.isnan(scores).any():
        got = "NaN" if len(scores) == len(windows) else len(scores)
        raise DotboostError(
            f"score must return a number for each of {len(windows)} boxes, got {got}"
        )
    return scores

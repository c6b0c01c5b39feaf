"""Driving any scoring function: first where the prior points, then around what scored best."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dotboost import _core, boxes
from dotboost.arrays import Floats, Indices
from dotboost.errors import DotboostError
from dotboost.prior.grid import Grid

Scorer: TypeAlias = Callable[[Any, Floats], ArrayLike]

# The share of the budget that the prior's own windows get.
PROPOSED = 0.6
# Each later round takes fewer places: its deviation as a share of a side and tries at each.
_ROUNDS = ((0.2, 3), (0.16, 5), (0.11, 8), (0.07, 10))
_SAME_PLACE = (0.4, 0.7)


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

    def peaks() -> Indices:
        order = np.argsort(-scores, kind="stable")
        return order[_core.suppress(tried[order], _SAME_PLACE)]

    attempt(proposals, len(proposals))
    for done, (spread, tries) in enumerate(_ROUNDS):
        share = (budget - len(tried)) // (len(_ROUNDS) - done)
        # Twice as many are drawn, since some will have been tried.
        best = tried[np.resize(peaks()[: 1 + share // tries], 2 * share)]
        shift, zoom = rng.normal(0, spread, (len(best), 2)), rng.normal(0, spread, (len(best), 1))
        extent = boxes.sides(best)
        nudge = shift * np.sqrt(extent * extent.min(axis=1, keepdims=True))
        attempt(boxes.around(boxes.centres(best) + nudge, extent * np.exp(zoom)), share)
    kept = peaks()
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

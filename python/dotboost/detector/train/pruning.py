"""A cascade's rejection thresholds, by multiple-instance pruning (Zhang and Viola, NIPS 2007)."""

import numpy as np

from dotboost.arrays import Array


def prune(traces: Array, last: float, spared: float = 0.0) -> Array:
    """The highest thresholds that leave a window alive for each object that the full sum finds.

    Args:
        traces: Running scores, as (templates, objects, acceptable windows of each).
        last: The score that a window must reach in the end.
        spared: The share of the objects that each threshold may lose, so that no stray sets it.
    """
    alive = traces[-1] >= last
    traces, alive = traces[:, alive.any(axis=1)], alive[alive.any(axis=1)]
    thresholds = np.full(len(traces), -np.inf)
    for step, scores in enumerate(traces[:-1] if len(alive) else []):
        best = np.where(alive, scores, np.iinfo(scores.dtype).max * -1).max(axis=1)
        thresholds[step] = np.quantile(best, spared, method="lower")
        # An object that is let go keeps its best window, and still counts at the later steps.
        alive &= scores >= np.minimum(best, thresholds[step])[:, None]
    thresholds[-1] = last
    return thresholds

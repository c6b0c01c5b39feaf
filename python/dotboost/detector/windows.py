"""The scanning windows: their shapes, from those of the boxes, and their number."""

import numpy as np

from dotboost.arrays import Floats
from dotboost.detector.recipe import Recipe
from dotboost.dot.cascade import Window

# A box this far from its window in log aspect ratio still overlaps it with an IoU of 0.68.
REACH = 0.42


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


def count_windows(area: float, min_size: float, window: Window, recipe: Recipe) -> float:
    """About how many windows a scan of this many pixels tests."""
    first = area / min_size**2 * float(window.inner.prod()) / recipe.row_step
    return first / (1 - recipe.size_step**-2)

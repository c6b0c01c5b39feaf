"""The number of windows in a scan."""

from dotboost.detector.recipe import Recipe
from dotboost.dot.cascade import Window


def count_windows(area: float, min_size: float, window: Window, recipe: Recipe) -> float:
    """About how many windows a scan of this many pixels tests."""
    first = area / min_size**2 * float(window.inner.prod()) / recipe.row_step
    return first / (1 - recipe.size_step**-2)

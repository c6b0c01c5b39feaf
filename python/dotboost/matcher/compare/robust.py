"""Estimates that a minority of outlying pixels, such as a fault's, does not move."""

import numpy as np

from dotboost.arrays import Flags, Floats, Indices

# A global estimate needs no more pixels than this, however large the picture.
_MOST_PIXELS = 4000
_ROUNDS = 4
# The standard deviation of a normal distribution, over its median absolute deviation.
_SIGMA_PER_MAD = 1.4826
# In a regression, a residual of this many standard deviations has half the weight.
_HALF_WEIGHT_SIGMAS = 2.5
# A ridge that only keeps the equations solvable.
NO_RIDGE = 1e-6


def some_pixels(mask: Flags) -> tuple[Indices, Indices]:
    """The rows and columns of a mask's pixels, or of an even selection if they are many."""
    flat = np.flatnonzero(mask)
    if len(flat) > _MOST_PIXELS:
        flat = flat[np.linspace(0, len(flat) - 1, _MOST_PIXELS).astype(int)]
    return np.divmod(flat, mask.shape[1])


def spread(residuals: Floats) -> float:
    """The standard deviation about zero, from the median. It is 0 for no values."""
    return _SIGMA_PER_MAD * float(np.median(np.abs(residuals))) if residuals.size else 0.0


def inlier_weights(residuals: Floats, scale: float) -> Floats:
    """Geman-McClure weights: 1 for no residual, a quarter at `scale`, and soon after that none."""
    return 1 / np.square(1 + np.square(residuals / scale))


def regression(
    terms: Floats, values: Floats, ridge: Floats | float = NO_RIDGE, least_outlier: float = 1
) -> Floats:
    """The coefficients of (k, n) terms that best give n values, by reweighted least squares.

    Args:
        ridge: Draws each coefficient towards zero, as a term of this mean square would.
        least_outlier: A residual under this keeps over half its weight, however small the others.
    """
    terms, weights = terms.astype(np.float64), np.ones(len(values))
    for _ in range(_ROUNDS):
        weighted = terms * (weights / weights.sum())
        normal = weighted @ terms.T + np.eye(len(terms)) * ridge
        coefficients = np.linalg.solve(normal, weighted @ values)
        residuals = values - coefficients @ terms
        scale = max(_HALF_WEIGHT_SIGMAS * spread(residuals), least_outlier)
        weights = 1 / (1 + np.square(residuals / scale))
    return coefficients.astype(np.float32)


def plane_terms(shape: tuple[int, ...]) -> Floats:
    """1, x and y at each pixel, as (3, h, w), with x and y from -1 to 1."""
    down, across = (np.linspace(-1, 1, side, dtype=np.float32) for side in shape)
    return np.stack(np.broadcast_arrays(np.float32(1), across, down[:, None]))


def fitted_plane(image: Floats, mask: Flags) -> Floats:
    """For each channel, the plane that fits the pixels of a mask, over the whole image."""
    terms, at = plane_terms(mask.shape), some_pixels(mask)
    return np.tensordot([regression(terms[:, *at], plane[at]) for plane in image], terms, 1)

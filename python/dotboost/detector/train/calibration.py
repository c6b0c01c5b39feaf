"""Fitting a detector's confidence, and the correction of its boxes, to held-out detections."""

from collections.abc import Sequence

import numpy as np

from dotboost.arrays import Flags, Floats
from dotboost.detector.train.parts import BySize, Calibration

# The slope and intercept that few examples are drawn towards, each with its stiffness. A network's
# score is log odds already. A cascade's is on a scale that only the data shows.
_NETWORK_PRIOR = ((0.6, -1.0), (16.0, 1.0))
_CASCADE_PRIOR = ((0.3, 0.0), (4.0, 0.005))
# The stiffness with which the terms of size are drawn towards zero.
_SIZE_STIFFNESS = 2.0
# The range of sizes reaches this much log size beyond the middle 98 % of the training objects.
_SIZE_MARGIN = 0.1
# The boxes are corrected only if that helps in at least so many images, by so many standard errors.
_FEWEST_IMAGES, _SIGNIFICANCE = 6, 2.0
_NEWTON_STEPS = 60


def fit_calibration(
    scores: Floats,
    sides: Floats,
    right: Flags,
    pairs: Sequence[tuple[Floats, Floats]],
    sizes: Floats,
    verified: bool,
) -> Calibration:
    """Platt scaling, with terms for the box's size.

    Args:
        scores, sides, right: Each detection's score, its width and height, and whether it is right.
        pairs: For each image, the sides of the detections that lie on objects, and of those.
        sizes: The size of each training object.
        verified: Whether the scores are a network's.
    """
    low, high = np.quantile(np.log(sizes), [0.01, 0.99])
    middle, radius = (low + high) / 2, (high - low) / 2 + _SIZE_MARGIN
    scaled = np.clip((np.log(sides).mean(axis=1) - middle) / radius, -1, 1)
    features = np.column_stack([scores, np.ones(len(scores)), scaled, scaled**2])
    prior, stiffness = _NETWORK_PRIOR if verified else _CASCADE_PRIOR
    slope, intercept, *odds = _fit_logistic(
        features, right, np.array([*prior, 0, 0]), np.array([*stiffness, *[_SIZE_STIFFNESS] * 2])
    ).tolist()
    correction = _fit_sides([np.log(pair) - middle for pair in pairs if len(pair[0])])
    return Calibration(
        max(slope, 0.01), intercept, BySize(float(np.exp(middle)), float(radius), odds, correction)
    )


def _fit_sides(images: Sequence[Floats]) -> list[list[float]]:
    """Least squares from the log sides that were found to their errors; or zeros.

    Each image holds the found and the true log sides. The boxes of one image tend to err alike, so
    the fit is kept only if it helps images that it was not fitted to.
    """
    if len(images) < _FEWEST_IMAGES:
        return [[0.0] * 3] * 2
    features = [np.column_stack([found, np.ones(len(found))]) for found, _ in images]
    errors = [true - found for found, true in images]
    normals = np.array([own.T @ own + 1e-3 * len(own) * np.eye(3) for own in features])
    moments = np.array([own.T @ error for own, error in zip(features, errors, strict=True)])
    without_each = np.linalg.solve(normals.sum(axis=0) - normals, moments.sum(axis=0) - moments)
    gains = [
        (np.abs(error) - np.abs(error - own @ weights)).sum()
        for own, error, weights in zip(features, errors, without_each, strict=True)
    ]
    helps = np.mean(gains) > _SIGNIFICANCE * np.std(gains, ddof=1) / np.sqrt(len(gains))
    return (helps * np.linalg.solve(normals.sum(axis=0), moments.sum(axis=0)).T).round(4).tolist()


def _fit_logistic(features: Floats, right: Flags, prior: Floats, stiffness: Floats) -> Floats:
    """Logistic regression, drawn towards a prior so that few examples are enough."""
    fit = prior.astype(np.float64)
    for _ in range(_NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-np.clip(np.einsum("ni,i->n", features, fit), -30, 30)))
        gradient = np.einsum("ni,n->i", features, chances - right) + stiffness * (fit - prior)
        curvature = np.einsum("ni,nj,n->ij", features, features, chances * (1 - chances) + 1e-3)
        # Newton's step, shortened so that it cannot overshoot from a poor start.
        step = np.linalg.solve(curvature + np.diag(stiffness), gradient)
        fit -= step / max(1, np.abs(np.einsum("ni,i->n", features, step)).max(initial=0) / 2)
    return fit

"""Fitting the working plane to points whose positions on it are known."""

import cv2
import numpy as np

from dotboost.arrays import Array
from dotboost.errors import DotboostError

MIN_POINTS = 4
# Points are in a line if they stray from it by less than this share of their spread along it.
_IN_LINE = 0.005


def fit_plane(world: Array, rays: Array) -> Array:
    """The 3 x 3 matrix from the plane to the camera's coordinates, in which depth is positive."""
    for name, points in [("pixels", rays), ("world", world)]:
        if not _is_spread(points):
            raise DotboostError(
                f"{name} needs {MIN_POINTS} distinct points of which no three lie in a line"
            )
    # OpenCV fits in single precision, which a distant origin would use up.
    (source, from_world), (goal, from_rays) = _normalised(world), _normalised(rays)
    fitted, _ = cv2.findHomography(source, goal)
    # Its last entry is 1, so the points' middle has a positive depth. They all must.
    if fitted is None or (source @ fitted[2, :2] + fitted[2, 2] <= 0).any():
        raise DotboostError("no view of a plane fits the points: are both lists in the same order?")
    return np.linalg.inv(from_rays) @ fitted @ from_world


def _is_spread(points: Array) -> bool:
    """Whether they fix a homography, which they do unless all but one of them lie in a line."""
    distinct = np.unique(points, axis=0)
    if len(distinct) < MIN_POINTS:
        return False
    # The scatter matrix of the others, for each point that is left out.
    centred, count = distinct - distinct.mean(axis=0), len(distinct)
    scatter = centred.T @ centred - centred[:, :, None] * centred[:, None] * count / (count - 1)
    across, along = np.linalg.eigvalsh(scatter).T
    return bool((across > _IN_LINE**2 * along).all())


def _normalised(points: Array) -> tuple[Array, Array]:
    """The points about their middle and at unit size, and the matrix that takes them there."""
    middle = points.mean(axis=0)
    size = np.abs(points - middle).max()
    matrix = np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, size]]) / size
    return (points - middle) / size, matrix

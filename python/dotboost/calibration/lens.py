"""Fitting a lens to photos of a chessboard, with OpenCV's form of Zhang's method."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from dotboost import _core
from dotboost.arrays import Array
from dotboost.errors import DotboostError, DotboostWarning, listed

MIN_VIEWS = 5
# Boards that are parallel say nothing of the focal length. This many must differ by these degrees.
_MIN_TILTS, _MIN_TILT = 3, 5
# A view is left out if its error is this many times the median view's, and over this many pixels.
_OUTLIER_RATIO, _OUTLIER_ERROR = 3, 0.3
# With an error of more pixels than this, the photos are not of one flat board through one lens.
_MAX_ERROR = 3
# The lens is only guessed outside the corners' convex hull, which should fill this much.
_MIN_COVERAGE = 0.6
_NO_TANGENTIAL = cv2.CALIB_ZERO_TANGENT_DIST
# OpenCV's flags for each model of distortion that is tried, with its number of coefficients.
_MODELS = {
    _NO_TANGENTIAL | cv2.CALIB_FIX_K2 | cv2.CALIB_FIX_K3: 1,
    _NO_TANGENTIAL | cv2.CALIB_FIX_K3: 2,
    _NO_TANGENTIAL: 3,
    cv2.CALIB_FIX_K2 | cv2.CALIB_FIX_K3: 3,
    cv2.CALIB_FIX_K3: 4,
    0: 5,
}
# A model that holds out to the frame's corners is preferred, at up to this many times the error.
_WHOLE_FRAME_COST = 1.5
_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-10)
# The lens of a calibration that has none: a ray is its pixel.
NO_LENS = {"focal_length": [1, 1], "principal_point": [0, 0], "distortion": [0] * 5}


@dataclass(frozen=True, eq=False)
class Fit:
    """A lens, and the board's pose in each view.

    Attributes:
        lens: The fields of a calibration's record that describe it.
        poses: For each view, the 3 x 4 matrix from the board's coordinates to the camera's.
        errors: Each view's RMS reprojection error, in pixels.
    """

    lens: dict[str, Any]
    poses: Array
    errors: Array

    @property
    def error(self) -> float:
        return float(np.sqrt(np.mean(self.errors**2)))


def board_maps(
    views: list[tuple[str, Array]], board: Array, size: tuple[int, int]
) -> list[_core.Calibration]:
    """For each view, the map between its pixels and the board, by a first and unchecked fit."""
    _check_count(views)
    fit = _best_fit([pixels for _, pixels in views], board, size)
    return [projection(fit.lens, pose[:, [0, 1, 3]]) for pose in fit.poses]


def fit_lens(views: list[tuple[str, Array]], board: Array, size: tuple[int, int]) -> Fit:
    """The fit to views, each a name and the pixels of the board's points. The first is kept."""
    while True:
        _check_count(views)
        fit = _best_fit([pixels for _, pixels in views], board, size)
        worst = int(fit.errors.argmax())
        if fit.errors[worst] <= max(_OUTLIER_ERROR, _OUTLIER_RATIO * np.median(fit.errors)):
            break
        fault = (
            f"the board in {views[worst][0]} is {fit.errors[worst]:.2f} px off, far more than in "
            "the others: it may be blurred or bent"
        )
        if worst == 0:
            raise DotboostError(f"{fault}. That photo gives the plane, so take it again")
        warnings.warn(f"{fault}. It is left out", DotboostWarning, stacklevel=3)
        views = views[:worst] + views[worst + 1 :]
    _check_tilts(fit)
    if fit.error > _MAX_ERROR:
        raise DotboostError(
            f"no lens fits the photos: the best is {fit.error:.1f} px off. The board must be flat, "
            "with square squares, and the zoom and focus must not change"
        )
    hull = cv2.convexHull(np.vstack([pixels for _, pixels in views]).astype(np.float32))
    if (coverage := cv2.contourArea(hull) / math.prod(size)) < _MIN_COVERAGE:
        message = (
            f"the boards reach only {coverage:.0%} of the frame, and positions outside that may "
            "be far off: add photos with the board at the frame's edges and corners"
        )
        warnings.warn(message, DotboostWarning, stacklevel=3)
    return fit


def projection(lens: dict[str, Any], world_to_camera: Array) -> _core.Calibration:
    """A calibration that serves only to map points."""
    maps = {"world_to_camera": world_to_camera.tolist(), "world_to_rectified": np.eye(2).tolist()}
    return _core.Calibration(lens | maps)


def rays(lens: dict[str, Any], pixels: Array) -> Array:
    """Where each pixel's ray is at depth 1, or NaN where the lens's model gives it none."""
    return projection(lens, np.eye(3)).to_world(np.ascontiguousarray(pixels, float))


def _best_fit(views: list[Array], board: Array, size: tuple[int, int]) -> Fit:
    """By the Bayesian information criterion: a needless coefficient goes wild beyond the boards."""
    count, corners = 2 * len(views) * len(board), np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * size
    ranked = []
    for flags, coefficients in _MODELS.items():
        if fit := _fit(views, board, size, flags):
            folds_back = bool(np.isnan(rays(fit.lens, corners)).any())
            information = count * math.log(fit.error**2 + 1e-12) + coefficients * math.log(count)
            ranked.append((information, folds_back, fit))
    if not ranked:
        raise DotboostError("no lens fits the photos: tilt the board a different way in each")
    least = min(fit.error for _, _, fit in ranked)
    whole = [one for one in ranked if not one[1] and one[2].error < _WHOLE_FRAME_COST * least]
    return min(whole or ranked, key=lambda one: one[0])[2]


def _fit(views: list[Array], board: Array, size: tuple[int, int], flags: int) -> Fit | None:
    in_space = [np.pad(board, [(0, 0), (0, 1)]).astype(np.float32)] * len(views)
    seen = [pixels.astype(np.float32) for pixels in views]
    try:
        _, camera, distortion, turns, shifts, _, _, errors = cv2.calibrateCameraExtended(
            in_space, seen, size, np.eye(3), np.zeros(5), flags=flags, criteria=_CONVERGED
        )
    except cv2.error:
        return None
    focal_length = camera.diagonal()[:2]
    if not (np.isfinite(errors).all() and (focal_length > 0).all()):
        return None
    lens = {
        "focal_length": focal_length.tolist(),
        "principal_point": camera[:2, 2].tolist(),
        "distortion": distortion.ravel().tolist(),
    }
    each = zip(turns, shifts, strict=True)
    poses = [np.column_stack([cv2.Rodrigues(turn)[0], shift]) for turn, shift in each]
    return Fit(lens, np.array(poses), errors.ravel())


def _check_count(views: list[tuple[str, Array]]) -> None:
    if len(views) < MIN_VIEWS:
        raise DotboostError(
            f"too few views: a calibration needs the board in at least {MIN_VIEWS} photos, and 15 "
            f"are better. It is usable in {len(views)}: {listed(name for name, _ in views)}"
        )


def _check_tilts(fit: Fit) -> None:
    distinct: list[Array] = []
    for normal in fit.poses[:, :, 2]:
        if all(abs(normal @ other) < math.cos(math.radians(_MIN_TILT)) for other in distinct):
            distinct.append(normal)
    if len(distinct) < _MIN_TILTS:
        raise DotboostError(
            f"the views are too similar: the board must lean in at least {_MIN_TILTS} different "
            "ways. Tilt it by 10 to 30 degrees, to another side in each photo"
        )

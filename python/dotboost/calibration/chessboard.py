"""Finding a chessboard's inner corners in a photo."""

import cv2
import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Bytes

# A larger photo is searched at this many pixels a side, and only the refinement reads it whole.
_SEARCH_SIDE = 1600
# A corner is refined in a window that reaches this share of the way to the next, and at most this
# many pixels: further out, the lens bends the edges.
_WINDOW_SHARE, _MAX_WINDOW = 0.35, 15
# The blur, in pixels, that takes the noise and the pixel grid out of the gradients in that window.
_SMOOTHING = 1.5
_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)
# In the second pass, an edge is smoothed by this share of a square, and by at least these pixels.
_EDGE_SMOOTHING, _MIN_EDGE_SMOOTHING = 0.03, 1.2
# It is sampled across at these multiples of that, and along at these shares of a square.
_ACROSS, _ALONG = np.linspace(-4, 4, 25), np.linspace(-0.5, 0.5, 64)


def find_corners(grey: Bytes, counts: tuple[int, int]) -> Array | None:
    """The corners as (rows, columns, 2), in reading order from the one nearest the top left."""
    size = np.array(grey.shape[::-1])
    searched = np.ceil(size * min(1, _SEARCH_SIDE / size.max())).astype(int)
    small = cv2.resize(grey, searched.tolist(), interpolation=cv2.INTER_AREA)
    for flags in (0, cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_EXHAUSTIVE):
        is_found, points = cv2.findChessboardCornersSB(small, counts, flags=flags)
        if is_found:
            # OpenCV counts pixel centres.
            grid = (points.reshape(*counts[::-1], 2) + 0.5) * size / searched
            return _in_reading_order(_refined(grey, grid))
    return None


def straightened_corners(grey: Bytes, grid: Array, board: _core.Calibration) -> Array:
    """The corners again, measured where a first fit makes the board's edges straight and square.

    That lets half a square of each edge count, with no bias from the lens (Datta et al., 2009).
    `board` maps the photo to the board, in squares.
    """
    spacing, pixels = _spacing(grid), np.ascontiguousarray(grid).reshape(-1, 2)
    smoothing = max(_EDGE_SMOOTHING, _MIN_EDGE_SMOOTHING / spacing)
    offsets = np.stack(np.meshgrid(_ACROSS * smoothing, _ALONG), axis=-1).reshape(-1, 2)
    between = (_ACROSS[1:] + _ACROSS[:-1]) / 2
    bell, levels = np.exp(-(between**2) / 2), grey.astype(np.float32)
    on_board, shifts = board.to_world(pixels), []
    for axes in ([0, 1], [1, 0]):
        points = np.ascontiguousarray(on_board[:, None] + offsets[:, axes]).reshape(-1, 2)
        places = (board.to_pixels(points) - 0.5).astype(np.float32).reshape(len(pixels), -1, 2)
        patches = cv2.remap(
            levels, places[..., 0], places[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        ).reshape(len(pixels), len(_ALONG), -1)
        # The edge changes polarity at the corner, so light that spreads into the dark cancels.
        slopes = np.diff(np.sign(_ALONG) @ patches)
        # One step of Newton's method, to the peak of the smoothed slope.
        with np.errstate(divide="ignore", invalid="ignore"):
            shifts.append(slopes @ (between * bell) / (slopes @ ((1 - between**2) * bell)))
    moved = board.to_pixels(np.ascontiguousarray(on_board + smoothing * np.transpose(shifts)))
    # A step as long as the smoothing has found no peak.
    is_sound = ((np.abs(shifts).T < 1) & np.isfinite(moved)).all(axis=1, keepdims=True)
    return np.where(is_sound, moved, pixels).reshape(grid.shape)


def board_points(counts: tuple[int, int]) -> Array:
    """Each corner's place on the board, in squares, in the same order."""
    return np.indices(counts[::-1], float)[::-1].reshape(2, -1).T


def _spacing(grid: Array) -> float:
    """The least distance between neighbouring corners, in pixels."""
    return min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))


def _refined(grey: Bytes, grid: Array) -> Array:
    reach = int(np.clip(_WINDOW_SHARE * _spacing(grid), 2, _MAX_WINDOW))
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), min(_SMOOTHING, reach / 4))
    points = (grid - 0.5).reshape(-1, 1, 2).astype(np.float32)
    refined = cv2.cornerSubPix(smooth, points, (reach, reach), (-1, -1), _CONVERGED)
    return refined.reshape(grid.shape).astype(float) + 0.5


def _in_reading_order(grid: Array) -> Array:
    (a, b), (c, d) = grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]
    unmirrored = grid if a * d > b * c else grid[::-1]
    turns = (np.rot90(unmirrored, quarters) for quarters in range(4))
    return min((one for one in turns if one.shape == grid.shape), key=lambda one: one[0, 0].sum())

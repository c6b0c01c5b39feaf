"""A template at each angle and scale, as masked cells for the coarse search."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from dotboost import _core
from dotboost.arrays import Bytes, Floats, Indices
from dotboost.errors import DotboostError
from dotboost.geometry.warping import turning, warped
from dotboost.matcher.build.outline import spread_order
from dotboost.matcher.build.picture import Picture
from dotboost.matcher.build.tuning import ERROR_BAR, MODES, SEARCH, Backgrounds, Mode, tune

MOST_VIEWS = 20_000
_CELL_PIXELS = 2
# How far the outline's furthest point moves from one view to the next, in cells.
_TRAVEL = 1.3
_LOWEST_BAR = 0.53
# The background samples, of 10,000, that may pass a view's bar.
_PASSING = 3


@dataclass(frozen=True, eq=False)
class Views:
    # For each view: the size of its layer's pixels, its angle in radians, and its scale.
    poses: Floats
    # For each view: its window's columns and rows, its number of cells, and how many must match.
    counts: Indices
    # Every view's cells, one after another: row, column and bits.
    cells: Indices

    @classmethod
    def of(
        cls,
        picture: Picture,
        hull: Floats,
        anchor: Floats,
        step: float,
        freedom: Floats,
        mode: Mode,
        backgrounds: Backgrounds,
    ) -> Self:
        """`hull` is measured from the anchor. `freedom` holds the ranges of angle and of scale."""
        pitch = _TRAVEL * _CELL_PIXELS * step / np.hypot(*hull.T).max()
        angles, angle_pitch = _spaced(freedom[0], pitch)
        log_scales, _ = _spaced(np.log(freedom[1]), pitch)
        if len(angles) * len(log_scales) > MOST_VIEWS:
            raise DotboostError(
                f"these angles and scales need over {MOST_VIEWS} views: narrow them"
            )
        poses, counts, cells = [], [], []
        for scale in np.exp(log_scales):
            # Layers are half an octave apart, so that many views and templates share each.
            layer = 2 ** max(-0.5, round(2 * np.log2(step * scale)) / 2)
            small = picture.shrunk(max(1.0, 0.7 * layer / scale))
            for angle in angles:
                template, strength = _coded(small, hull, anchor, scale / layer, angle, angle_pitch)
                order = np.argsort(-strength, axis=None, kind="stable")[: MODES[mode]]
                chosen = np.column_stack(
                    np.unravel_index(order[strength.flat[order] > 0], strength.shape)
                )
                if not len(chosen):
                    continue
                bits, scores = tune(template[*chosen.T], backgrounds.at(chosen), mode)
                own = np.column_stack([chosen, bits])[bits > 0]
                bar = np.clip(
                    np.searchsorted(np.bincount(scores).cumsum(), len(scores) - _PASSING) + 1,
                    *np.array([_LOWEST_BAR, ERROR_BAR]) * len(own),
                )
                poses.append((layer, angle, scale))
                counts.append((*template.shape[::-1], len(own), np.ceil(bar)))
                cells.append(own[spread_order(own[:, :2] - np.array(template.shape) / 2)])
        if not poses:
            raise DotboostError("the template has no edges at these scales")
        return cls(np.array(poses, np.float32), np.array(counts, np.int64), np.vstack(cells))

    def templates(self) -> list[Bytes]:
        """Each view as a grid of cells."""
        grids = [np.zeros((rows, columns), np.uint8) for columns, rows, _, _ in self.counts]
        for grid, cells in zip(
            grids, np.split(self.cells, np.cumsum(self.counts[:-1, 2])), strict=True
        ):
            grid[cells[:, 0], cells[:, 1]] = cells[:, 2]
        return grids


def _spaced(span: Floats, pitch: float) -> tuple[Floats, float]:
    """The middles of equal parts of a range, none wider than the pitch; and their width."""
    low, high = span
    count = max(1, int(np.ceil((high - low) / pitch)))
    return low + (np.arange(count) + 0.5) * (high - low) / count, (high - low) / count


def _coded(
    picture: Picture, hull: Floats, anchor: Floats, zoom: float, angle: float, pitch: float
) -> tuple[Bytes, Floats]:
    """The view's cells around the anchor, and the strength of those that lie on trusted edges."""
    reach = np.abs(hull @ turning(angle).T).max(axis=0) * zoom
    grid = 2 * np.ceil(reach / _CELL_PIXELS).astype(int) + 2
    size = _CELL_PIXELS * grid + 8

    def drawn(layer: Bytes | Floats, turn: float, repeat: bool) -> Bytes:
        linear = zoom * turning(turn)
        return warped(layer, linear * picture.pixel, size / 2 - linear @ anchor, size, repeat)

    # A view also answers for the angles up to halfway to the next.
    scenes = [
        _core.Pyramid(drawn(picture.image, angle + pitch * part, True)) for part in (0, -0.3, 0.3)
    ]
    box = np.tile(np.array([4, 4, *(size - 4)], np.float32), (3, 1))
    templates, strengths = SEARCH.templates((*grid.tolist(), 0), (scenes, np.arange(3), box), 1)
    trust = (
        drawn(picture.trust, angle, False)[4:-4, 4:-4]
        .reshape(grid[1], 2, grid[0], 2)
        .mean(axis=(1, 3))
    )
    strength = strengths[0].astype(np.float32)
    # A cell on an edge's flank would miss it after the slightest shift.
    central = strength >= 0.7 * cv2.dilate(strength, np.ones((3, 3)))
    strength *= central * (trust > 0.6)
    template = np.bitwise_or.reduce(templates, axis=0) & np.uint8(0x7F)
    strongest = np.quantile(strength[strength > 0], 0.8) if strength.any() else 0
    return template, strength * (strength > 0.2 * strongest) * (template > 0)

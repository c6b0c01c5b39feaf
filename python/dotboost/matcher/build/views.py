"""A template at each angle and scale, as masked cells for the coarse search."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Bytes, Floats, Indices
from dotboost.errors import DotboostError
from dotboost.geometry.warping import opencv_matrix, turning
from dotboost.matcher.build.edges import spread_order
from dotboost.matcher.build.masks import CODER, ERROR_SHARE, SEARCH, MaskLearning, similarities
from dotboost.matcher.build.picture import Picture
from dotboost.matcher.template import NORMAL, Template, Views

MAX_VIEWS = 20_000
_CELL = CODER.cell_pixels
_HALF_TURN = np.array([-np.pi, np.pi]) / 2
# How far the outline's furthest point moves from one view to the next, in cells.
_TRAVEL = 1.3
# A view's bits come from these angles, in pitches from its own: it answers for up to halfway.
_TURNS = (0, -0.3, 0.3)
# The pixels drawn around a view's cells, for their gradients and shifts.
_BORDER = 4
# A cell is on an edge's crest, where a slight shift does not lose it, if it has this share of its
# neighbours' gradient; and it is faint under this share of the strongest fifth's.
_CREST, _FAINT = 0.7, 0.2
# Among too many cells, a strength is divided by this power of the number of stronger ones that face
# the same way. Cells that all face one way, as along lines of print, match anywhere along them.
_BALANCE_POWER = 0.4
# Every bit but that of a flat cell.
_DIRECTION_BITS = np.uint8(0x7F)
# A view's threshold lets this many of the 10,000 background samples pass, but is at least this
# share of its cells.
_PASSING, _MIN_SHARE = 3, 0.5
# And it is at most this share of what the worst shifted copy of the view scores.
_COPY_MARGIN = 0.75
# A sharp, upright edge may fill one row of cells where a turned one fills two. So the views nearest
# each quarter turn need at most this share of their cells.
_UPRIGHT_SHARE = 0.45
# That costs time, so it is done only if this share of the edges lie within this slope of an axis.
_MOSTLY_UPRIGHT, _UPRIGHT_SLOPE = 0.6, 0.05
# The shifts of those copies, in pixels: the corners of a cell's reach.
_PHASES = 0.9 * np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]])
# Views are drawn and coded together, up to this many, and up to this many pixels for each turn.
_BATCH, _BATCH_PIXELS = 64, 200_000


class _Cells(NamedTuple):
    """A view's window, as columns and rows; and its strongest cells, strongest first."""

    grid: Array
    places: Array
    bits: Bytes
    # What shifted and turned copies show in each cell, coded as a scene is.
    copies: Bytes


def make_views(picture: Picture, template: Template, step: float, learning: MaskLearning) -> Views:
    """The views for a search with pixels of about `step` of the template's own."""
    pitch = _TRAVEL * _CELL * step / np.hypot(*template.hull.T).max()
    span = _searched_angles(template)
    # Cells ignore polarity, so after half a turn a view is the same, upside down.
    is_whole_turn = bool(np.isclose(np.ptp(span), 2 * np.pi))
    # An odd number of them has one in the middle of the range, where objects most often lie.
    angles, angle_pitch = _spaced(_HALF_TURN if is_whole_turn else span, pitch, odd=True)
    log_scales, _ = _spaced(np.log(template.scales), pitch)
    stretches = _stretches(template.tilt, pitch)
    if (1 + is_whole_turn) * len(angles) * len(log_scales) * len(stretches) > MAX_VIEWS:
        raise DotboostError(
            f"these angles, scales and tilt need over {MAX_VIEWS} views: narrow them"
        )
    normals = np.abs(template.levels[-1].edges[:, NORMAL])
    is_upright = np.mean(normals.min(axis=1) < _UPRIGHT_SLOPE) > _MOSTLY_UPRIGHT
    turns = turning(angles[:, None] + angle_pitch * np.array(_TURNS))
    maps = np.concatenate([_foreshortening(stretch) @ turns for stretch in stretches])
    poses, counts, cells = [], [], []
    for scale in np.exp(log_scales):
        # Layers are half an octave apart, so that many views and templates share each.
        layer = 2 ** max(-0.5, round(2 * np.log2(step * scale)) / 2)
        # Somewhat finer than the layer, since turning blurs it again.
        small = picture.shrunk(max(1.0, 0.7 * layer / scale))
        coded = _coded(small, template, maps * scale / layer, learning.cells)
        for (stretch, angle), view in zip(product(stretches, angles), coded, strict=True):
            if not len(view.bits):
                continue
            bits, negatives = learning.thin(view.bits, view.copies, view.places)
            own = np.column_stack([view.places, bits])[bits > 0]
            needed = _threshold(len(own), similarities(bits, view.copies), negatives)
            if is_upright and abs(np.sin(2 * angle)) < 1.01 * np.sin(angle_pitch):
                needed = min(needed, max(1, int(_UPRIGHT_SHARE * len(own))))
            own = own[spread_order(own[:, :2] - view.grid[::-1] / 2)]
            turned = [(angle, own)]
            if is_whole_turn:
                flipped = np.column_stack([view.grid[::-1] - 1 - own[:, :2], own[:, 2]])
                turned.append((angle - np.copysign(np.pi, angle), flipped))
            for turn, rows in turned:
                poses.append((layer, turn, scale, stretch.real, stretch.imag))
                counts.append((*view.grid, len(rows), needed))
                cells.append(rows)
    if not poses:
        raise DotboostError("the template has no edges at these scales")
    flat, leans = map(np.ascontiguousarray, np.hsplit(np.array(poses, np.float32), [3]))
    return Views(
        flat, np.array(counts, np.int64), np.vstack(cells), leans if template.tilt else None
    )


def _stretches(tilt: float, pitch: float) -> list[complex]:
    """Rings of foreshortenings up to a tilt, which move the outline by about a pitch each.

    The size of each is half of the length that is lost, and its phase is twice the axis's angle.
    """
    lost = 1 - np.cos(tilt)
    rings = max(0, int(np.ceil(lost / pitch - 0.5)))
    stretches = [0j]
    for size in lost / 2 * np.arange(1, rings + 1) / (rings + 0.5):
        count = max(3, round(2 * np.pi * size / pitch))
        stretches += (size * np.exp(2j * np.pi * np.arange(count) / count)).tolist()
    return stretches


def _foreshortening(stretch: complex) -> Array:
    a, b = stretch.real, stretch.imag
    return np.array([[a, b], [b, -a]]) + (1 - abs(stretch)) * np.eye(2)


def _searched_angles(template: Template) -> Floats:
    """The range of angles, or one period of it around zero if that is less."""
    low, high = template.angles
    period = template.symmetry.period if template.symmetry else 2 * np.pi
    if high - low < period:
        return np.array([low, high])
    return np.clip(0, low + period / 2, high - period / 2) + np.array([-period, period]) / 2


def _spaced(span: Floats, pitch: float, odd: bool = False) -> tuple[Floats, float]:
    """The middles of equal parts of a range, none wider than the pitch; and their width."""
    low, high = span
    count = max(1, int(np.ceil((high - low) / pitch))) | odd
    return low + (np.arange(count) + 0.5) * (high - low) / count, (high - low) / count


def _threshold(cells: int, positives: Array, negatives: Array) -> int:
    """How many cells must match: enough to stop the background, and few enough for every copy."""
    stopping = np.searchsorted(np.bincount(negatives).cumsum(), len(negatives) - _PASSING) + 1
    wanted = min(max(int(stopping), _MIN_SHARE * cells), ERROR_SHARE * cells)
    return max(1, int(np.ceil(min(wanted, _COPY_MARGIN * positives.min()))))


def _coded(picture: Picture, template: Template, maps: Floats, most: int) -> Iterator[_Cells]:
    """Each view's cells around the anchor. `maps` holds its linear map at each of `_TURNS`."""
    reaches = np.abs(maps[:, 0] @ template.hull.T).max(axis=2)
    grids = 2 * np.ceil(reaches / _CELL).astype(int) + 2
    batch = int(np.clip(_BATCH_PIXELS // (_CELL * grids.max()) ** 2, 1, _BATCH))
    anchor = np.add(template.anchor, picture.margin)
    for first in range(0, len(maps), batch):
        own, shared = grids[first : first + batch], grids[first : first + batch].max(axis=0)
        bits, strengths, copies = _drawn(picture, anchor, maps[first : first + batch], shared)
        for grid, *layers in zip(own, bits, strengths, copies, strict=True):
            left, top = (shared - grid) // 2
            window = np.s_[..., top : top + grid[1], left : left + grid[0]]
            yield _strongest(grid, most, *(layer[window] for layer in layers))


def _strongest(grid: Array, most: int, bits: Bytes, strength: Floats, copies: Bytes) -> _Cells:
    rows, columns = np.nonzero(strength)
    order = np.argsort(-strength[rows, columns], kind="stable")
    rows, columns = rows[order], columns[order]
    ranked, own = strength[rows, columns], bits[rows, columns]
    strong = ranked[(len(ranked) - 1) // 5] if len(ranked) else 0
    chosen = np.flatnonzero((ranked > _FAINT * strong) & (own > 0))
    if len(chosen) > most:
        directions = np.unpackbits(own[chosen, None], axis=1)
        parallel = (directions.cumsum(axis=0) * directions).max(axis=1)
        chosen = chosen[
            np.argsort(-ranked[chosen] / parallel**_BALANCE_POWER, kind="stable")[:most]
        ]
    rows, columns = rows[chosen], columns[chosen]
    return _Cells(grid, np.column_stack([rows, columns]), own[chosen], copies[:, rows, columns].T)


def _drawn(
    picture: Picture, anchor: Floats, maps: Floats, grid: Array
) -> tuple[Bytes, Floats, Bytes]:
    """For each view: its cells' bits, their strength if on the object's edges, and its copies."""
    size, views = _CELL * grid + 2 * _BORDER, len(maps)
    matrices = opencv_matrix(maps * picture.pixel, size / 2 - maps @ anchor)

    def sheet(layer: Array, each: Floats, border: int) -> Array:
        """The layer under each map, one below another."""
        sides = size.tolist()
        return np.vstack([cv2.warpAffine(layer, one, sides, borderMode=border) for one in each])

    image = _core.Pyramid(sheet(picture.image, matrices.reshape(-1, 2, 3), cv2.BORDER_REPLICATE))

    def regions(boxes: Floats) -> tuple[list[_core.Pyramid], Indices, Floats]:
        rows = boxes.reshape(-1, 4).astype(np.float32)
        return [image], np.zeros(len(rows), np.int64), rows

    tops = np.arange(views * len(_TURNS)).reshape(views, -1, 1) * size[1]
    boxes = np.array([_BORDER, _BORDER, *(size - _BORDER)]) + tops * (0, 1, 0, 1)
    window, shape = (*grid.tolist(), 0), (views, -1, *grid[::-1])
    codes, strengths = SEARCH.templates(window, regions(boxes), 1)
    copies = SEARCH.samples(window, regions(boxes[:, [1, 2, 2, 1]] + np.tile(_PHASES, 2)))

    weight = sheet(picture.weight, matrices[:, 0], cv2.BORDER_CONSTANT)
    weight = cv2.resize(weight, None, fx=1 / _CELL, fy=1 / _CELL, interpolation=cv2.INTER_AREA)
    rim = _BORDER // _CELL
    counts = weight.reshape(views, -1, weight.shape[1])[:, rim:-rim, rim:-rim] > 0.6
    strength = strengths.reshape(shape)[:, 0].astype(np.float32)
    crests = np.array([cv2.dilate(one, np.ones((3, 3), np.uint8)) for one in strength])
    strength *= counts & (strength >= _CREST * crests)
    bits = np.bitwise_or.reduce(codes.reshape(shape), axis=1) & _DIRECTION_BITS
    return bits, strength, copies.reshape(shape)

"""A template at each angle and scale, as masked cells for the coarse search."""

from itertools import product

import cv2
import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Bytes, Floats
from dotboost.errors import DotboostError
from dotboost.geometry.warping import turning, warped
from dotboost.matcher.build.edges import spread_order
from dotboost.matcher.build.masks import CODER, ERROR_SHARE, SEARCH, MaskLearning, similarities
from dotboost.matcher.build.picture import Picture
from dotboost.matcher.template import NORMAL, Template, Views

MAX_VIEWS = 20_000
_CELL = CODER.cell_pixels
# How far the outline's furthest point moves from one view to the next, in cells.
_TRAVEL = 1.3
# A view's bits come from these angles, in pitches from its own: it answers for up to halfway.
_TURNS = (0, -0.3, 0.3)
# The pixels drawn around a view's cells, for their gradients and shifts.
_BORDER = 4
# A cell is on an edge's crest, where a slight shift does not lose it, if it has this share of its
# neighbours' gradient; and it is faint under this share of the strongest fifth's.
_CREST, _FAINT = 0.7, 0.2
# Every bit but that of a flat cell.
_DIRECTION_BITS = np.uint8(0x7F)
# A view's threshold lets this many of the 10,000 background samples pass, but is at least this
# share of its cells.
_PASSING, _MIN_SHARE = 3, 0.53
# And it is at most this share of what the worst shifted copy of the view scores.
_COPY_MARGIN = 0.75
# A sharp, upright edge may fill one row of cells where a turned one fills two. So the views nearest
# each quarter turn need at most this share of their cells.
_UPRIGHT_SHARE = 0.45
# That costs time, so it is done only if this share of the edges lie within this slope of an axis.
_MOSTLY_UPRIGHT, _UPRIGHT_SLOPE = 0.6, 0.05
# The shifts of those copies, in pixels: the corners of a cell's reach.
_PHASES = 0.9 * np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]])


def make_views(picture: Picture, template: Template, step: float, learning: MaskLearning) -> Views:
    """The views for a search with pixels of about `step` of the template's own."""
    pitch = _TRAVEL * _CELL * step / np.hypot(*template.hull.T).max()
    angles, angle_pitch = _spaced(_searched_angles(template), pitch)
    log_scales, _ = _spaced(np.log(template.scales), pitch)
    stretches = _stretches(template.tilt, pitch)
    if len(angles) * len(log_scales) * len(stretches) > MAX_VIEWS:
        raise DotboostError(
            f"these angles, scales and tilt need over {MAX_VIEWS} views: narrow them"
        )
    normals = np.abs(template.levels[-1].edges[:, NORMAL])
    is_upright = np.mean(normals.min(axis=1) < _UPRIGHT_SLOPE) > _MOSTLY_UPRIGHT
    poses, counts, cells = [], [], []
    for scale in np.exp(log_scales):
        # Layers are half an octave apart, so that many views and templates share each.
        layer = 2 ** max(-0.5, round(2 * np.log2(step * scale)) / 2)
        # Somewhat finer than the layer, since turning blurs it again.
        small = picture.shrunk(max(1.0, 0.7 * layer / scale))
        for stretch, angle in product(stretches, angles):
            maps = (
                _foreshortening(stretch)
                @ turning(angle + angle_pitch * np.array(_TURNS))
                * scale
                / layer
            )
            grid, strength, copies = _coded(small, template, maps)
            order = np.argsort(-strength, axis=None, kind="stable")[: learning.cells]
            chosen = np.unravel_index(order[strength.flat[order] > 0], strength.shape)
            if not len(chosen[0]):
                continue
            places, positives = np.column_stack(chosen), copies[:, chosen[0], chosen[1]].T
            bits, negatives = learning.thin(grid[chosen], positives, places)
            own = np.column_stack([places, bits])[bits > 0]
            needed = _threshold(len(own), similarities(bits, positives), negatives)
            if is_upright and abs(np.sin(2 * angle)) < 1.01 * np.sin(angle_pitch):
                needed = min(needed, max(1, int(_UPRIGHT_SHARE * len(own))))
            poses.append((layer, angle, scale, stretch.real, stretch.imag))
            counts.append((*grid.shape[::-1], len(own), needed))
            cells.append(own[spread_order(own[:, :2] - np.array(grid.shape) / 2)])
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


def _spaced(span: Floats, pitch: float) -> tuple[Floats, float]:
    """The middles of equal parts of a range, none wider than the pitch; and their width."""
    low, high = span
    count = max(1, int(np.ceil((high - low) / pitch)))
    return low + (np.arange(count) + 0.5) * (high - low) / count, (high - low) / count


def _threshold(cells: int, positives: Array, negatives: Array) -> int:
    """How many cells must match: enough to stop the background, and few enough for every copy."""
    stopping = np.searchsorted(np.bincount(negatives).cumsum(), len(negatives) - _PASSING) + 1
    wanted = np.clip(stopping, _MIN_SHARE * cells, ERROR_SHARE * cells)
    return max(1, int(np.ceil(min(wanted, _COPY_MARGIN * positives.min()))))


def _coded(picture: Picture, template: Template, maps: Floats) -> tuple[Bytes, Floats, Bytes]:
    """One view's cells around the anchor, from the picture under a few linear maps.

    Returns their bits, the strength of those on the object's edges, and copies coded as a scene is.
    """
    reach = np.abs(template.hull @ maps[0].T).max(axis=0)
    grid = 2 * np.ceil(reach / _CELL).astype(int) + 2
    size, anchor = _CELL * grid + 2 * _BORDER, np.add(template.anchor, picture.margin)

    def drawn(layer: Array, linear: Floats, repeat: bool) -> Array:
        return warped(layer, linear * picture.pixel, size / 2 - linear @ anchor, size, repeat)

    images, window = (
        [_core.Pyramid(drawn(picture.image, map, True)) for map in maps],
        (*grid.tolist(), 0),
    )
    boxes = np.tile(np.array([_BORDER, _BORDER, *(size - _BORDER)], np.float32), (len(maps), 1))
    codes, strengths = SEARCH.templates(window, (images, np.arange(len(maps)), boxes), 1)
    shifted = (boxes[0] + np.tile(_PHASES, 2)).astype(np.float32)
    copies = SEARCH.samples(window, (images, np.array([1, 2, 2, 1]), shifted))

    inner = drawn(picture.weight, maps[0], False)[_BORDER:-_BORDER, _BORDER:-_BORDER]
    counts = cv2.resize(inner, grid.tolist(), interpolation=cv2.INTER_AREA) > 0.6
    strength = strengths[0].astype(np.float32)
    strength *= counts & (strength >= _CREST * cv2.dilate(strength, np.ones((3, 3))))
    bits = np.bitwise_or.reduce(codes, axis=0) & _DIRECTION_BITS
    ranked = np.sort(strength[strength > 0])
    strong = ranked[len(ranked) * 4 // 5] if len(ranked) else 0
    return bits, strength * (strength > _FAINT * strong) * (bits > 0), copies

"""A template's edge points, in the rows that the core takes."""

import cv2
import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Floats, Indices
from dotboost.matcher import regions
from dotboost.matcher.build.foreground import noise_level
from dotboost.matcher.build.picture import Picture
from dotboost.matcher.template import AT, CONTRAST, EDGE_COLUMNS, NORMAL, SIGNS, WEIGHT

# The blur before Sobel's filter, in pixels, and its response then to a step of five grey levels.
_BLUR, _MIN_GRADIENT = 0.8, 14.0
# A gradient is noise below this many times the picture's lowest fifth.
_NOISE_FACTOR = 4
# Noise of one grey level seldom has a greater gradient than this.
_NOISE_GRADIENT = 6
# Canny's thresholds, as shares of the typical edge's gradient.
_LOW, _HIGH = 0.15, 0.35
# The typical edge has this share of the edges' total gradient below it. Glare does not move it.
_TYPICAL = 0.7
# Fewer points than this fix a pose poorly. With under the second facing their rarest way, as on one
# straight edge, they fix none.
_FEW_POINTS, _FEW_ACROSS = 96, 1
# A fainter edge's weight is its share of the typical gradient, to this power.
_FAINT_POWER = 0.7
# A channel has a sign at an edge if it has this share of the strongest channel's gradient.
_SIGNED_SHARE = 0.15
_LUMA = (0.114, 0.587, 0.299)
# A chain of edge pixels is a speck below these shares of the longest and of the picture's side.
_SPECK_OF_LONGEST, _SPECK_OF_SIDE = 0.04, 0.15
# A point has settled on its edge once a step moves it less than this many pixels.
_SETTLED, _SETTLING_STEPS = 0.1, 4
# An edge has stayed if it is within this many pixels.
_STABLE_OFFSET = 0.75
# This share of an outline is enough for a rough pose.
_ENOUGH_SIGNED = 0.4
# The core reads this many pixels to each side of a point.
_PROBE_REACH = 2.5
# Directions are balanced in this many bins, by this power of their rarity, up to this factor.
_DIRECTIONS, _BALANCE_POWER, _MAX_BALANCE = 6, 0.4, 4


def spread_order(offsets: Floats) -> Indices:
    """An order of points about a centre in which any first few lie evenly around it."""
    around = np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]), kind="stable")
    golden = np.arange(len(offsets)) * (5**0.5 - 1) / 2 % 1
    return around[np.argsort(np.argsort(golden))]


def with_fainter(picture: Picture, points: Floats) -> Floats:
    """A picture's clear edge points; and in a crop where those fix no pose, fainter ones too."""
    if picture.is_crop and len(points) < _FEW_POINTS:
        points = max(points, edge_points(picture, _LOW), key=len)
    if picture.is_crop and len(points) and len(points) * isotropy(points) < _FEW_ACROSS:
        points = max(points, edge_points(picture, 0), key=len)
    return points


def edge_points(picture: Picture, faintest: float | None = None) -> Floats:
    """Canny's edges with thresholds from the picture itself, each moved to its exact place.

    With `faintest`, it takes every edge that is above the picture's noise and that share of the
    typical edge.
    """
    border = cv2.BORDER_REPLICATE
    smooth = cv2.GaussianBlur(picture.image.astype(np.float32), (0, 0), _BLUR, borderType=border)
    both = [np.atleast_3d(cv2.Sobel(smooth, -1, dx, 1 - dx, borderType=border)) for dx in (1, 0)]
    dx, dy, strength = _strongest_channel(*both)

    def ridges(low: float, high: float) -> Array:
        found = cv2.Canny(dx.astype(np.int16), dy.astype(np.int16), low, high, L2gradient=True)
        return (found > 0) & (picture.weight > 0.05)

    fifth = strength.size // 5
    noise = max(_MIN_GRADIENT, _NOISE_FACTOR * float(np.partition(strength, fifth, None)[fifth]))
    # In a dense pattern even the lowest fifth is on an edge.
    noise = min(noise, max(_MIN_GRADIENT, 0.5 * float(strength.max())))
    if faintest is not None:
        noise = min(noise, max(_MIN_GRADIENT, _NOISE_GRADIENT * noise_level(picture.image)))
    strong = np.sort(strength[ridges(noise, noise) & (picture.weight > 0.5)])
    if not len(strong):
        return np.empty((0, EDGE_COLUMNS), np.float32)
    typical = float(strong[np.searchsorted(strong.cumsum(), _TYPICAL * strong.sum())])
    shares = (_LOW, _HIGH) if faintest is None else (faintest, faintest)
    low, high = (max(noise, share * typical) for share in shares)
    y, x = np.nonzero(_without_specks(ridges(low, high)))

    rows, own = np.zeros((len(x), EDGE_COLUMNS), np.float32), strength[y, x, None]
    rows[:, AT] = np.column_stack([x, y]) + 0.5
    rows[:, NORMAL] = normals = np.column_stack([dx[y, x], dy[y, x]]) / own
    # Sobel's filter has a gain of 4 on a step over two pixels.
    rows[:, CONTRAST] = own[:, 0] / 4
    steps = both[0][y, x] * normals[:, :1] + both[1][y, x] * normals[:, 1:]
    steps = np.broadcast_to(steps, (len(x), 3))
    steps = np.column_stack([steps, steps @ _LUMA])
    rows[:, SIGNS] = np.sign(steps) * (np.abs(steps) > _SIGNED_SHARE * own)
    rows[:, WEIGHT] = picture.weight[y, x] * np.minimum(1, own[:, 0] / typical) ** _FAINT_POWER
    kept = _settle(picture, rows)
    rows[picture.unsigned[y, x], SIGNS] = 0
    return _balanced(rows[kept])


def ignore_hue(rows: Floats) -> None:
    """Leave an edge its polarity only if any hue would give it the same."""
    signs = rows[:, SIGNS]
    signs[:] = (np.sign(signs.sum(axis=1)) * (signs.min(axis=1) * signs.max(axis=1) >= 0))[:, None]


def mostly_signed(rows: Floats) -> Floats:
    """The points that have a polarity, if they are enough to fit a rough pose.

    At a coarse level, any stronger edge nearby would capture one that has none.
    """
    signed = rows[:, SIGNS].any(axis=1)
    return rows[signed] if np.average(signed, weights=rows[:, WEIGHT]) >= _ENOUGH_SIGNED else rows


def clear_of_border(picture: Picture, rows: Floats) -> Floats:
    """The points whose edge the picture shows from both sides, unless those are few."""
    room = np.minimum(rows[:, AT], picture.size - rows[:, AT])
    clear = (room - _PROBE_REACH * np.abs(rows[:, NORMAL])).min(axis=1) > 0.5
    return rows[clear] if 2 * clear.sum() > len(rows) else rows


def isotropy(rows: Floats) -> float:
    """The share of the edges' energy that faces their rarest way: 0 for stripes, 0.5 for a ring."""
    gradients = rows[:, NORMAL] * rows[:, CONTRAST, None]
    energies = np.linalg.eigvalsh(gradients.T @ gradients)
    return float(energies[0] / energies.sum())


def stability(picture: Picture, rows: Floats, pixel: float) -> float:
    """The share of a level's edges that stay when its pixels are shifted by half their size.

    `picture` is at full resolution. The rest are aliases of detail that is too fine for the level.
    """
    size = np.ceil(picture.size / pixel).astype(int).tolist()
    skip = int(pixel) // 2
    shifted = _core.Pyramid(np.ascontiguousarray(picture.image[skip:, skip:]), pixel)
    moved = rows.copy()
    moved[:, AT] -= 0.5
    offsets, weights = _core.probe_edges(
        shifted.crop([0, 0, size[0] * pixel, size[1] * pixel], size), moved
    )
    return float(weights[np.abs(offsets) < _STABLE_OFFSET].sum() / rows[:, WEIGHT].sum())


def _strongest_channel(dx: Array, dy: Array) -> tuple[Array, Array, Array]:
    """At each pixel, the gradient of the channel that has the greatest, and its magnitude."""
    squares = dx * dx + dy * dy
    x, y, most = dx[..., 0], dy[..., 0], squares[..., 0]
    for channel in range(1, dx.shape[2]):
        stronger = squares[..., channel] > most
        x, y = np.where(stronger, dx[..., channel], x), np.where(stronger, dy[..., channel], y)
        most = np.maximum(most, squares[..., channel])
    return x, y, np.sqrt(most)


def _without_specks(edges: Array) -> Array:
    """The edges without chains far shorter than the longest, unless those are most of them."""
    chains = regions.numbered(edges)
    lengths = np.bincount(chains[edges], minlength=1)
    shortest = min(_SPECK_OF_LONGEST * lengths.max(), _SPECK_OF_SIDE * max(edges.shape))
    long = edges & (lengths[chains] >= shortest)
    return long if 2 * long.sum() > edges.sum() else edges


def _settle(picture: Picture, rows: Floats) -> Array:
    """Move points to where the core sees their edge, so that its bias cancels in a match.

    Returns which of them have come to rest on one.
    """
    for _ in range(_SETTLING_STEPS):
        offsets, weights = _core.probe_edges(picture.image, rows)
        rows[:, AT] += offsets[:, None] * rows[:, NORMAL]
    return (weights > 0) & (np.abs(offsets) < _SETTLED)


def _balanced(rows: Floats) -> Floats:
    """More weight on rare directions: the ends of a long part alone keep it from sliding."""
    directions = np.arctan2(*rows[:, NORMAL].T[::-1])
    bins = np.rint(directions * _DIRECTIONS / np.pi).astype(int) % _DIRECTIONS
    totals = np.bincount(bins, rows[:, WEIGHT], _DIRECTIONS)
    rows[:, WEIGHT] *= np.minimum(_MAX_BALANCE, (totals.max() / totals[bins]) ** _BALANCE_POWER)
    return rows

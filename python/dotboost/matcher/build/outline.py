"""A template's edge points, in the rows that the core takes."""

import cv2
import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Floats, Indices
from dotboost.geometry.warping import turning
from dotboost.matcher.build.picture import Picture

# The columns of a row. The signs are those of the step in blue, green, red and grey.
AT, NORMAL, WEIGHT, CONTRAST, SIGNS = slice(0, 2), slice(2, 4), 4, 5, slice(6, 10)
_COLUMNS = 10
# Sobel's response to a step of five grey levels, after the blur.
_FAINTEST = 14.0
_SYMMETRIC = 0.97


def spread_order(offsets: Floats) -> Indices:
    """An order of points about a centre in which any first few lie evenly around it."""
    around = np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]), kind="stable")
    golden = np.arange(len(offsets)) * (5**0.5 - 1) / 2 % 1
    return around[np.argsort(np.argsort(golden))]


def edge_points(picture: Picture) -> Floats:
    """Canny's edges with thresholds from the picture itself, each moved to its exact place."""
    edge = cv2.BORDER_REPLICATE
    smooth = cv2.GaussianBlur(picture.image.astype(np.float32), (0, 0), 0.8, borderType=edge)
    both = [cv2.Sobel(smooth, -1, dx, 1 - dx, borderType=edge) for dx in (1, 0)]
    slopes = np.stack([np.atleast_3d(slope) for slope in both], -1)
    boldest = (slopes**2).sum(axis=3).argmax(axis=2)
    slope = np.take_along_axis(slopes, boldest[..., None, None], 2)[:, :, 0]
    strength = np.hypot(slope[..., 0], slope[..., 1])
    dx, dy = (np.ascontiguousarray(slope[..., axis], np.int16) for axis in (0, 1))

    def ridges(low: float, high: float) -> Array:
        return (cv2.Canny(dx, dy, low, high, L2gradient=True) > 0) & (picture.trust > 0.05)

    noise = max(_FAINTEST, 4 * float(np.quantile(strength, 0.2)))
    strong = strength[ridges(noise, noise) & (picture.trust > 0.5)]
    if len(strong) < 4:
        return np.empty((0, _COLUMNS), np.float32)
    # The level below which most of the edges' total strength lies: glare alone does not move it.
    typical = float(np.quantile(strong, 0.7, weights=strong, method="inverted_cdf"))
    found = _without_specks(ridges(max(noise, 0.15 * typical), max(noise, 0.35 * typical)))
    y, x = np.nonzero(found)

    rows = np.zeros((len(x), _COLUMNS), np.float32)
    rows[:, AT] = np.column_stack([x, y]) + 0.5
    rows[:, NORMAL] = slope[y, x] / strength[y, x, None]
    rows[:, CONTRAST] = strength[y, x] / 4
    steps = np.broadcast_to((slopes[y, x] * rows[:, None, NORMAL]).sum(axis=2), (len(x), 3))
    steps = np.column_stack([steps, steps @ [0.114, 0.587, 0.299]])
    rows[:, SIGNS] = np.sign(steps) * (np.abs(steps) > 0.15 * strength[y, x, None])
    rows[:, WEIGHT] = picture.trust[y, x] * np.minimum(1, strength[y, x] / typical) ** 0.7
    rows, kept = _settled(picture, rows)
    rows[picture.unsigned[y, x], SIGNS] = 0
    return _balanced(rows[kept])


def _without_specks(edges: Array) -> Array:
    """The edges without chains far shorter than the longest, unless those are most of them."""
    chains: Array = cv2.connectedComponents(edges.astype(np.uint8))[1]
    lengths = np.bincount(chains[edges], minlength=1)
    long = edges & (lengths[chains] >= min(0.04 * lengths.max(), 0.15 * max(edges.shape)))
    return long if 2 * long.sum() > edges.sum() else edges


def _settled(picture: Picture, rows: Floats) -> tuple[Floats, Array]:
    """Points moved to where the core sees their edge, so that its bias cancels in a match."""
    for _ in range(4):
        offsets, weights = _core.probe_edges(picture.image, rows)
        rows[:, AT] += offsets[:, None] * rows[:, NORMAL]
    return rows, (weights > 0) & (np.abs(offsets) < 0.1)


def clear_of_border(picture: Picture, rows: Floats) -> Floats:
    """The points whose edge the picture shows from both sides, unless those are few."""
    size = np.array(picture.image.shape[1::-1])
    room = np.minimum(rows[:, AT], size - rows[:, AT]) - 2.5 * np.abs(rows[:, NORMAL])
    clear = room.min(axis=1) > 0.5
    return rows[clear] if 2 * clear.sum() > len(rows) else rows


def _balanced(rows: Floats) -> Floats:
    """More weight on rare directions: the ends of a long part alone keep it from sliding."""
    bins = np.rint(np.arctan2(rows[:, 3], rows[:, 2]) / (np.pi / 6)).astype(int) % 6
    totals = np.bincount(bins, rows[:, WEIGHT], 6)
    rows[:, WEIGHT] *= np.minimum(4, (totals.max() / totals[bins]) ** 0.4)
    return rows


def period(picture: Picture, edges: Floats, anchor: Floats) -> float:
    """The least turn about the anchor, in radians, that leaves the edges as they are; 0 if any."""

    def unchanged(angle: float) -> bool:
        rows, turn = edges.copy(), turning(angle).T
        rows[:, AT], rows[:, NORMAL] = (
            (rows[:, AT] - anchor) @ turn + anchor,
            rows[:, NORMAL] @ turn,
        )
        offsets, weights = _core.probe_edges(picture.image, rows)
        return bool(weights[np.abs(offsets) < 0.8].sum() > _SYMMETRIC * rows[:, WEIGHT].sum())

    if all(map(unchanged, (0.4, 1.0, 2.3))):
        return 0.0
    # A slight turn moves little, so a fold must also hold halfway round.
    folds = (
        n
        for n in range(72, 1, -1)
        if all(unchanged(2 * np.pi * k / n) for k in {1, n // 3 or 1, n // 2})
    )
    return 2 * np.pi / next(folds, 1)

"""Everything that the matcher keeps of one picture of an object."""

from dataclasses import dataclass, fields
from typing import Any, Self

import cv2
import numpy as np

from dotboost.arrays import Floats
from dotboost.errors import DotboostError
from dotboost.matcher.build import outline
from dotboost.matcher.build.flats import flat_points
from dotboost.matcher.build.outline import AT, CONTRAST, SIGNS, WEIGHT
from dotboost.matcher.build.picture import Picture
from dotboost.matcher.build.tuning import Backgrounds, Mode
from dotboost.matcher.build.views import Views

_FEWEST_POINTS = 8
_JUDGED_POINTS, _FINEST_POINTS = 320, 1000
# Confidence is measured where the object is at most this many pixels across, so that a large
# object is allowed the same relative slack as a small one.
_JUDGED_PIXELS = 90
# Edges are sharp if they have this share of the contrast that they have at half the size.
_SHARP = 0.82
# The object's size in the coarse search.
_COARSE_PIXELS = 34
# A coarser level still shows the shape if it keeps this share of the outline's length.
_SHOWN = 0.3
_FULL_TURN = 2 * np.pi


@dataclass(frozen=True, eq=False)
class Outline:
    """The edge points at one resolution, whose pixels are this many of the template's own."""

    pixel: float
    points: Floats


@dataclass(frozen=True, eq=False)
class Template:
    size: tuple[int, int]
    # In the picture's coordinates: the point to report, and the one that the rest is measured from.
    origin: tuple[float, float]
    anchor: tuple[float, float]
    # The least turn that leaves it the same, in radians, and the angles that may be reported.
    period: float
    angles: tuple[float, float]
    # Coarsest first, and which of them gives the confidence.
    outlines: list[Outline]
    judged: int
    flats: Floats
    hull: Floats
    freedom: Floats
    views: Views

    @classmethod
    def of(
        cls,
        picture: Picture,
        ranges: Floats,
        polarity: bool,
        origin: tuple[float, float] | None,
        mode: Mode,
        backgrounds: Backgrounds,
    ) -> Self:
        """`ranges` holds the least and greatest angle, in radians, and the same for scale."""
        levels = _levels(picture)
        judged = _judged_level(levels)
        shown, edges = levels[judged]
        anchor = np.average(
            edges[:, AT], axis=0, weights=edges[:, WEIGHT] > 0.2 * edges[:, WEIGHT].max()
        )
        hull = _hull(edges)
        flats = flat_points(shown, edges, hull, polarity)
        turn = outline.period(shown, edges, anchor)
        for _, rows in levels:
            rows[:, SIGNS] *= polarity
        step = _coarse_step(levels, judged)
        levels = levels[: 1 + max(judged, round(np.log2(max(1, step))))]

        def packed(rows: Floats, pixel: float, most: int) -> Floats:
            rows = rows.copy()
            rows[:, AT] = rows[:, AT] * pixel - anchor * shown.pixel
            return rows[outline.spread_order(rows[:, AT])[:most]]

        # The finest level comes twice if it is also the judged one, the second time in full.
        kept = [(*level, _JUDGED_POINTS) for level in levels[judged > 0 :][::-1]]
        kept.append((picture, outline.clear_of_border(*levels[0]), _FINEST_POINTS))
        hull = (hull - anchor) * shown.pixel
        searched, freedom = _searched(ranges, turn)
        height, width = picture.trust.shape
        return cls(
            (width, height),
            origin or (width / 2, height / 2),
            (float(anchor[0] * shown.pixel), float(anchor[1] * shown.pixel)),
            turn,
            (float(ranges[0, 0]), float(ranges[0, 1])),
            [Outline(level.pixel, packed(rows, level.pixel, most)) for level, rows, most in kept],
            len(levels) - 1 - judged,
            packed(flats, shown.pixel, len(flats)),
            hull,
            freedom,
            Views.of(picture, hull, anchor * shown.pixel, step, searched, mode, backgrounds),
        )

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        parts = {field.name: record[field.name] for field in fields(cls)}
        parts["outlines"] = [Outline(**outline) for outline in record["outlines"]]
        parts["views"] = Views(**record["views"])
        return cls(**parts)


def _levels(picture: Picture) -> list[tuple[Picture, Floats]]:
    """The picture and its edges at each halving, for as long as it has some."""
    levels: list[tuple[Picture, Floats]] = []
    while 4 * 2 ** len(levels) < min(picture.trust.shape):
        level = picture.shrunk(2.0 ** len(levels)) if levels else picture
        edges = outline.edge_points(level)
        if len(edges) < _FEWEST_POINTS:
            break
        levels.append((level, edges))
    if not levels:
        raise DotboostError("the template has no edges: it is blank, too small, or all masked out")
    return levels


def _hull(edges: Floats) -> Floats:
    """A convex polygon a pixel outside the edges that matter, clockwise on screen."""
    points = edges[edges[:, WEIGHT] > 0.2 * edges[:, WEIGHT].max(), AT]
    padded = (
        (points[:, None] + [[-1, 0], [0, -1], [1, 0], [0, 1]]).reshape(-1, 2).astype(np.float32)
    )
    return cv2.approxPolyDP(cv2.convexHull(padded), 0.5, True)[:, 0].astype(np.float32)


def _extent(edges: Floats) -> float:
    """The object's size in pixels, with a long thin one counted by its length."""
    short, long = sorted(cv2.minAreaRect(_hull(edges))[1])
    return max((short * long) ** 0.5, long / 2.2)


def _judged_level(levels: list[tuple[Picture, Floats]]) -> int:
    """The finest level where the object is small enough, and its edges are sharp."""
    contrasts = [np.average(rows[:, CONTRAST], weights=rows[:, WEIGHT]) for _, rows in levels]
    for index, (_, edges) in enumerate(levels[:-1]):
        soft = contrasts[index] < _SHARP * contrasts[index + 1]
        if _extent(edges) <= (_JUDGED_PIXELS / 2 if soft else _JUDGED_PIXELS):
            return index
    return len(levels) - 1


def _coarse_step(levels: list[tuple[Picture, Floats]], judged: int) -> float:
    """The largest pixels, for the coarse search, in which the shape still shows."""
    lengths = [len(edges) * level.pixel for level, edges in levels]
    showing = max(
        index for index, length in enumerate(lengths) if length >= _SHOWN * lengths[judged]
    )
    wanted = _extent(levels[judged][1]) * 2**judged / _COARSE_PIXELS
    return float(max(np.clip(1.4 * 2**showing, wanted / 3, wanted), 0.7))


def _searched(ranges: Floats, period: float) -> tuple[Floats, Floats]:
    """The angles and scales that need views, and those that a fit may then move through."""
    searched, (low, high) = ranges.copy(), ranges[0]
    if high - low < period - 1e-6:
        return searched, ranges
    nearest_zero = np.clip(0, low + period / 2, high - period / 2)
    searched[0] = nearest_zero + np.array([-period, period]) / 2
    freedom = searched.copy()
    freedom[0] += np.array([-_FULL_TURN, _FULL_TURN]) * (period > 0)
    return searched, freedom

"""From a picture to a template: its pyramid levels, its symmetry, and views that were tested."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from dotboost import _core
from dotboost.arrays import Floats
from dotboost.errors import DotboostError
from dotboost.matcher.build import appearance, edges, self_test
from dotboost.matcher.build.masks import MaskLearning
from dotboost.matcher.build.picture import Picture
from dotboost.matcher.build.views import make_views
from dotboost.matcher.template import (
    AT,
    CONTRAST,
    SIGNS,
    WEIGHT,
    Appearance,
    PyramidLevel,
    Symmetry,
    Template,
    is_main,
    main_points,
)

# Fewer edge points than this cannot fix a pose.
_MIN_POINTS = 8
# The most points of a level, and of the finest one, whose number sets the pose's precision.
_MAX_POINTS, _MAX_FINEST_POINTS = 320, 1000
# The points that place a picture's middle; with fewer, it has no pose of its own.
_MIDDLE_POINTS = 96
# A level is over this many of its pixels across.
_MIN_SIDE = 4
# A long, thin object is as large as its length divided by this.
_MAX_ASPECT = 2.2
# Candidates are accepted where the object is at most this many pixels across, so that a large
# object is allowed the same relative slack as a small one.
_SCORED_SIZE = 90
# Edges are sharp with the first share of the contrast that they have at half the size. Under the
# second they are so blurred that noise decides where they lie.
_SHARP, _BLURRED = 0.82, 0.62
# Above the first they are thin lines, and above the second too close to show at half the size.
_FINE, _TOO_FINE = 1.2, 2
# Small print blurs into stripes, which fit anywhere along them. Such a level has under this share
# of the picture's isotropy.
_STRIPED = 0.25
# The object's size in the coarse search, in pixels, and the least size of those pixels.
_COARSE_SIZE, _MIN_STEP = 34, 0.7
# A coarser level still shows the shape if it keeps this share of the outline's length, and if this
# share of its edges are no aliases.
_SHOWN, _STABLE = 0.3, 0.8
# A round part has an angle if some turn changes this many of its marks.
_MIN_CHANGE = 0.5
# The coarse search's pixels at each try, as shares of the first choice.
_STEP_TRIES = (1, 0.71, 0.5, 0.35)


class Settings(NamedTuple):
    """The arguments of `add` that a template keeps. Angles are in radians."""

    angles: tuple[float, float]
    scales: tuple[float, float]
    tilt: float
    polarity: bool
    color: bool
    origin: tuple[float, float] | None


class _Level(NamedTuple):
    picture: Picture
    edges: Floats
    # The mean contrast of its clear edges.
    contrast: float = 0


def build(picture: Picture, settings: Settings, learning: MaskLearning) -> Template:
    """A template that finds copies of its own picture, searched as coarsely as that allows."""
    levels = _levels(picture)
    scored = _scored_level(levels)
    coarsest = _coarsest_level(levels, scored)
    is_fine = len(levels) == 1 or _sharpness(levels, 0) > _FINE
    first_step, best, most = _coarse_step(levels, scored, coarsest), None, self_test.Result(0, 0, 0)
    for step in sorted({max(_MIN_STEP, first_step * share) for share in _STEP_TRIES}, reverse=True):
        used = levels[: 1 + int(np.clip(round(np.log2(step)), scored, coarsest))]
        template = _without_views(used, scored, settings)
        symmetry = best.symmetry if best else _symmetry(template)
        template = replace(template, symmetry=symmetry)
        template = replace(template, views=make_views(picture, template, step, learning))
        result = self_test.run(picture, template, is_fine, best is not None)
        if best is None or result > most:
            best, most = template, result
        if result.placed == result.copies:
            break
    if best is None or 2 * most.found < most.copies:
        raise DotboostError(
            f"the template was found in only {most.found} of {most.copies} copies of its own "
            "picture: its edges are too few, too faint or too fine. Crop a larger part with clear "
            "corners, or narrow `angles` and `scales`"
        )
    return best


def _symmetry(template: Template) -> Symmetry:
    symmetry = Symmetry(**_core.measure_symmetry(vars(template)))
    if not symmetry.is_round or np.max(np.asarray(symmetry.changes)) >= _MIN_CHANGE:
        return symmetry
    # Shifted rings look alike too, but the marks of that would give a round part a chance angle.
    none = np.empty((0, 2), np.float32)
    return replace(symmetry, marks=none, repeats=none)


def _without_views(levels: list[_Level], scored: int, settings: Settings) -> Template:
    """`levels` and `scored` count from the finest."""
    picture, (shown, outline, _) = levels[0].picture, levels[scored]
    anchor = main_points(outline).mean(axis=0) * shown.pixel
    hull, contrast = _hull(outline), float(np.median(outline[:, CONTRAST]))

    def from_anchor(rows: Floats, pixel: float) -> Floats:
        rows = rows.copy()
        rows[:, AT] = rows[:, AT] * pixel - anchor
        return rows

    def level(pixel: float, rows: Floats, most: int) -> PyramidLevel:
        rows = from_anchor(edges.mostly_signed(rows) if pixel > shown.pixel else rows, pixel)
        rows[:, SIGNS] *= settings.polarity
        if not settings.color:
            edges.ignore_hue(rows)
        rows = rows[edges.spread_order(rows[:, AT])[:most]]
        # The first tests of a candidate take only the first few points.
        return PyramidLevel(pixel, rows[np.argsort(~is_main(rows), kind="stable")])

    # Full resolution comes twice if it is also the scored level, the second time with more points.
    kept = [level(own.pixel, rows, _MAX_POINTS) for own, rows, _ in levels[scored > 0 :][::-1]]
    kept.append(level(1, edges.clear_of_border(picture, levels[0].edges), _MAX_FINEST_POINTS))
    middle = (
        [_middle_edges(own.picture) for own in levels[: 1 + min(scored, 1)][::-1]]
        if picture.is_crop and scored
        else []
    )
    middle = middle if all(len(rows) >= _MIDDLE_POINTS for _, rows, _ in middle) else []
    interior = appearance.interior_points(shown, hull, contrast, settings.polarity)
    pixels, mask = picture.without_margin(picture.image), picture.without_margin(picture.mask)
    height, width = mask.shape
    return Template(
        name="",
        size=(width, height),
        origin=settings.origin or (width / 2, height / 2),
        anchor=(anchor - picture.margin).tolist(),
        angles=settings.angles,
        scales=settings.scales,
        tilt=settings.tilt,
        polarity=settings.polarity,
        color=settings.color,
        is_outlined=not picture.is_crop,
        levels=kept,
        scored_level=len(levels) - 1 - scored,
        middle=[level(own.pixel, rows, _MIDDLE_POINTS) for own, rows, _ in middle],
        interior=from_anchor(interior, shown.pixel),
        hull=from_anchor(hull, shown.pixel),
        picture=Appearance(
            pixels,
            from_anchor(appearance.detail_points(picture, contrast), 1),
            None if picture.background == "none" else mask[..., None] * np.uint8(255),
            mask_given=picture.mask_given,
        ),
    )


def _levels(picture: Picture) -> list[_Level]:
    """The picture and its edges at each halving, for as long as those can fix a pose."""
    levels: list[_Level] = []
    while _MIN_SIDE * 2 ** len(levels) < min(picture.size):
        shrunk = picture.shrunk(2.0 ** len(levels)) if levels else picture
        clear = edges.edge_points(shrunk)
        points = edges.with_fainter(shrunk, clear)
        if len(points) < _MIN_POINTS:
            break
        if levels and edges.isotropy(points) < _STRIPED * edges.isotropy(levels[0].edges):
            break
        clear = clear if len(clear) else points
        contrast = np.average(clear[:, CONTRAST], weights=clear[:, WEIGHT])
        levels.append(_Level(shrunk, points, float(contrast)))
    if not levels:
        raise DotboostError("the template has no edges: it is blank, too small, or all masked out")
    return levels


def _middle_edges(picture: Picture) -> _Level:
    """The edges in the middle half of each side's length, however faint beside the rest."""
    (x, y), weight = picture.size // 4, np.zeros_like(picture.weight)
    weight[y:-y, x:-x] = 1
    return _Level(picture, edges.edge_points(replace(picture, weight=weight)))


def _hull(rows: Floats) -> Floats:
    """A convex polygon a pixel outside the edges that matter, clockwise on screen."""
    padded = main_points(rows)[:, None] + np.array([[-1, 0], [0, -1], [1, 0], [0, 1]], np.float32)
    return np.asarray(
        cv2.approxPolyDP(cv2.convexHull(padded.reshape(-1, 2)), 0.5, True), np.float32
    )[:, 0]


def _extent(rows: Floats) -> float:
    """The object's size in pixels, with a long thin one counted by its length."""
    short, long = sorted(cv2.minAreaRect(_hull(rows))[1])
    return max((short * long) ** 0.5, long / _MAX_ASPECT)


def _sharpness(levels: list[_Level], index: int) -> float:
    """The contrast of a level's edges, over that of the next coarser level's."""
    return levels[index].contrast / levels[index + 1].contrast


def _scored_level(levels: list[_Level]) -> int:
    """The finest level where the object is small enough, or the last that shows its edges.

    Soft edges need half the size.
    """
    for index, (_, rows, _) in enumerate(levels[:-1]):
        sharpness = _sharpness(levels, index)
        if sharpness < _BLURRED and len(levels[index + 1].edges) >= 2 * _MIN_POINTS:
            continue
        if sharpness > _TOO_FINE:
            return index
        if _extent(rows) <= (_SCORED_SIZE if sharpness >= _SHARP else _SCORED_SIZE / 2):
            return index
    return len(levels) - 1


def _coarsest_level(levels: list[_Level], scored: int) -> int:
    """The coarsest level, up to about the coarse search's size, that still shows the shape."""
    length = len(levels[scored].edges) * 2**scored
    wanted = round(np.log2(_extent(levels[scored].edges) * 2**scored / _COARSE_SIZE))
    for index in range(min(wanted, len(levels) - 1), scored, -1):
        picture, rows, _ = levels[index]
        is_shown = len(rows) * picture.pixel >= _SHOWN * length
        if is_shown and edges.stability(levels[0].picture, rows, picture.pixel) >= _STABLE:
            return index
    return scored


def _coarse_step(levels: list[_Level], scored: int, coarsest: int) -> float:
    """The size of the coarse search's pixels: the picture's own, or larger."""
    wanted = max(1, _extent(levels[scored].edges) * 2**scored / _COARSE_SIZE)
    if coarsest + 1 == len(levels) or _sharpness(levels, coarsest) > _TOO_FINE:
        # Any coarser, a fine pattern would alias, and fit as well a period away.
        return float(np.clip(2**coarsest, wanted / 4, wanted))
    # Up to half an octave beyond the coarsest level, unless that is over three times as fine.
    return float(np.clip(2 ** (coarsest + 0.5), wanted / 3, wanted))

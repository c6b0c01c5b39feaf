"""The places at which a template's own pixels are compared with a scene's."""

import cv2
import numpy as np

from dotboost.arrays import Floats
from dotboost.matcher import regions
from dotboost.matcher.build.edges import spread_order
from dotboost.matcher.build.foreground import noise_level
from dotboost.matcher.build.picture import Picture, depth, is_solid
from dotboost.matcher.template import AT, COLOUR, INTERIOR_COLUMNS, INTERIOR_WEIGHT, SLACK

# Enough for a share to be good to about 0.05.
_INTERIOR_POINTS = 48
# Blur spreads an outline, so points keep this many pixels from it, or this share of the most room.
_CLEARANCE, _CLEARANCE_SHARE = 4, 0.4
# Around a line, the background is looked at up to this many pixels away.
_BESIDE_LINE = 6
# In a crop, a point halfway along a side weighs this much beside one in the middle: it is the more
# likely to be background.
_SIDE_WEIGHT = 0.5
# In unchanged light, a colour is within this share of the edges' contrast.
_SAME_SHADE = 0.25
# The pixels between patches that cover a picture, where each spans 7; and the most of those.
_DETAIL_PITCH, _MAX_DETAILS = 5, 4096
# Detail spans this share of the edges' contrast, and this many standard deviations of noise.
_DETAIL_SHARE, _DETAIL_DEVIATIONS = 0.12, 2.5


def interior_points(picture: Picture, hull: Floats, contrast: float, polarity: bool) -> Floats:
    """Points spread over the object's area. For thin strokes, over the plain ground among them."""
    area, slack = picture.mask, 0.0
    if picture.background == "none":
        pass
    elif is_solid(area):
        slack = _SAME_SHADE * contrast * polarity
    elif picture.background == "plain":
        corners = np.rint(hull - 0.5).astype(np.int32)
        area = cv2.fillConvexPoly(np.zeros(area.shape, np.uint8), corners, [1]) > 0
        area = area if depth(area).max() > _CLEARANCE else regions.grown(area, _BESIDE_LINE)
    deep = depth(area & (picture.weight > 0.5))
    chosen = (deep > 0) & (deep >= min(_CLEARANCE, _CLEARANCE_SHARE * deep.max()))
    points = np.argwhere(chosen)[:, ::-1] + 0.5
    points = points[spread_order(points - hull.mean(axis=0))[:_INTERIOR_POINTS]]
    rows = np.zeros((len(points), INTERIOR_COLUMNS), np.float32)
    rows[:, AT], rows[:, SLACK] = points, slack
    rows[:, COLOUR] = picture.image[*points.astype(int).T[::-1]]
    outwards = ((2 * points / picture.size - 1) ** 2).sum(axis=1)
    rows[:, INTERIOR_WEIGHT] = _SIDE_WEIGHT ** (outwards * (picture.background == "none"))
    return rows


def detail_points(picture: Picture, contrast: float) -> Floats:
    """The points of a grid around which the object is not plain, at full resolution."""
    window = np.ones((_DETAIL_PITCH + 2,) * 2, np.uint8)
    span = cv2.morphologyEx(cv2.blur(picture.image, (2, 2)), cv2.MORPH_GRADIENT, window)
    least = max(_DETAIL_SHARE * contrast, _DETAIL_DEVIATIONS * noise_level(picture.image))
    counts = regions.grown(picture.mask, 2)
    for pitch in range(_DETAIL_PITCH, max(picture.size) + _DETAIL_PITCH):
        grid = np.s_[pitch // 2 :: pitch, pitch // 2 :: pitch]
        cells = np.argwhere((np.atleast_3d(span)[grid].max(axis=2) > least) & counts[grid])
        if len(cells) <= _MAX_DETAILS:
            break
    return (cells[:, ::-1] * pitch + pitch // 2 + 0.5).astype(np.float32)

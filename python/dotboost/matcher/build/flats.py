"""A template's flat points, in the rows that the core takes."""

import cv2
import numpy as np

from dotboost.arrays import Floats
from dotboost.matcher.build.outline import AT, CONTRAST, spread_order
from dotboost.matcher.build.picture import Picture

# The columns after the point's place. A colour within the slack is unchanged; with no slack, the
# colour says nothing of the object.
_WEIGHT, _COLOUR, _SLACK, _COLUMNS = 2, slice(3, 6), 6, 7
# The slack, as a share of the edges' contrast.
_SAME_SHADE = 0.25
_MOST = 64


def flat_points(picture: Picture, edges: Floats, hull: Floats, polarity: bool) -> Floats:
    """Points where the object is plain. If it is all outline, the plain ground beside it."""
    image = picture.image.astype(np.float32)
    local = np.atleast_3d(
        cv2.morphologyEx(cv2.blur(image, (3, 3)), cv2.MORPH_GRADIENT, np.ones((5, 5)))
    )
    contrast = float(np.median(edges[:, CONTRAST]))
    flat = (local.max(axis=2) < 0.4 * contrast) & (picture.trust > 0.5)
    inside = (
        cv2.fillConvexPoly(
            np.zeros(flat.shape, np.uint8), np.rint(hull - 0.5).astype(np.int32), [1]
        )
        > 0
    )
    # What has the colour of the picture's border is background, even in a hole of the object.
    ground = np.median(np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]]), axis=0)
    own = flat & inside & ~picture.unsigned & (np.abs(image - ground).max(axis=2) > 0.4 * contrast)
    slack = _SAME_SHADE * contrast * polarity
    if own.sum() < 0.05 * inside.sum():
        slack = 0
        slender = min(cv2.minAreaRect(hull.astype(np.float32))[1]) < 8
        own = flat & (
            cv2.dilate(inside.astype(np.uint8), np.ones((13, 13))) > 0 if slender else inside
        )
    # Blur spreads an edge, so the points keep well away from them.
    depth = cv2.distanceTransform(flat.astype(np.uint8), cv2.DIST_L2, 3) * own
    points = np.argwhere(own & (depth >= min(4, 0.4 * depth.max())))[:, ::-1] + 0.5
    points = points[spread_order(points - hull.mean(axis=0))[:_MOST]]
    rows = np.zeros((len(points), _COLUMNS), np.float32)
    rows[:, AT], rows[:, _WEIGHT] = points, 1 / max(len(points), _MOST / 4)
    rows[:, _COLOUR], rows[:, _SLACK] = image[*points.astype(int).T[::-1]], slack
    return rows

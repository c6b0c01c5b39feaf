"""Which pixels of a good sample are the part, and which are what it happened to lie on."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from dotboost.arrays import Array, Flags, Floats
from dotboost.matcher import regions
from dotboost.matcher.compare import filters, robust

# The blur against noise, in pixels.
_SMOOTHING = 0.7
# The background is plain if this share of the picture's border has one colour. A pixel has that
# colour if it is within so many standard deviations, that share of the contrast, or so many levels.
_PLAIN_BORDER_SHARE = 0.6
_PLAIN_SIGMAS, _PLAIN_SHARE, _PLAIN_LEVELS = 4, 0.04, 3
# A region is part of the object only if somewhere it differs by this many times that tolerance.
_DISTINCT = 2.5
# The width of a blurred edge, and how far from the object a burr is looked for, in pixels.
_EDGE_WIDTH, _BURR_REACH = 3, 8
# What lies beyond a picture's sides bleeds into this share of its size, or so many pixels.
_FRAME_SHARE, _LEAST_FRAME = 0.01, 2


@dataclass(frozen=True, eq=False)
class Background:
    """The background of a good sample, as arrays of its shape.

    Attributes:
        mask: Every pixel that is not the part: plain background, masked out, or at the very side.
        share: How much of each pixel is plain background, from 0 to 1.
        margin: The plain background around the part, without that in its holes.
        watched: The background in which extra material is a fault: the holes, the notches and a
            narrow rim.
        holes: The background that the part encloses, with each hole numbered from 1.
    """

    mask: Flags
    share: Floats
    margin: Flags
    watched: Flags
    holes: Array

    @classmethod
    def of(cls, picture: Floats, part: Flags | None) -> Self:
        """From a (channels, h, w) picture, and the mask of the part if there is one."""
        shape = picture.shape[1:]
        frame = regions.border(shape, max(_LEAST_FRAME, round(_FRAME_SHARE * min(shape))))
        excluded = np.zeros_like(frame) if part is None else ~part
        border = frame if part is None else frame & excluded
        distance, plain = _plain_colour(filters.blurred(picture, _SMOOTHING), border)
        if part is not None:
            # The mask says where the holes are. Anything else of that colour is print.
            plain = regions.touching(plain, excluded)
        opacity = distance / np.maximum(filters.local_max(distance, _EDGE_WIDTH), 1)
        share = np.where(plain, 1, (1 - opacity) * regions.grown(plain, _EDGE_WIDTH))
        ground = share > 0.5
        watched = ground & regions.grown(_convex_hull(~(ground | excluded)), _BURR_REACH)
        holes = regions.numbered(ground & ~regions.touching(ground | excluded, frame))
        margin = regions.touching(plain, border)
        return cls(ground | excluded | frame, share, margin, watched & ~frame, holes)


def _plain_colour(picture: Floats, border: Flags) -> tuple[Floats, Flags]:
    """How far each pixel is from the border's colour, and which have it, if the border is plain."""
    offset = picture - robust.fitted_plane(picture, border)
    distance = np.abs(offset).max(axis=0)
    noise = robust.spread(offset[:, border])
    tolerance = max(_PLAIN_SIGMAS * noise, _PLAIN_SHARE * float(distance.max()), _PLAIN_LEVELS)
    part = regions.touching(distance > tolerance, distance > _DISTINCT * tolerance)
    if not part.any() or (border & ~part).sum() <= _PLAIN_BORDER_SHARE * border.sum():
        return distance, np.zeros_like(border)
    # An edge between a darker and a paler tone passes through that colour, in a thin line.
    return distance, regions.grown(regions.shrunk(~part, 1), 1)


def _convex_hull(mask: Flags) -> Flags:
    hull = np.zeros(mask.shape, np.uint8)
    if mask.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8))), [1])
    return hull > 0

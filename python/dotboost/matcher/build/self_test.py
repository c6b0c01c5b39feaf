"""Trying a new template on copies of its own picture, at every phase of the search's cells."""

from typing import NamedTuple

import cv2
import numpy as np

from dotboost import _core
from dotboost.geometry.warping import opencv_matrix, turning
from dotboost.matcher.build.masks import CODER
from dotboost.matcher.build.picture import Picture
from dotboost.matcher.template import Template

# As many copies as fit this many pixels are tried, within these limits.
_PIXELS, _MIN_COPIES, _MAX_COPIES = 1_000_000, 3, 24
# The pixels around each copy that continue its picture's border.
_MARGIN = 6
# A copy is an ideal object, so it must score well above the default threshold.
_THRESHOLD = 0.7
# It is placed rightly within this many pixels, in the template's own.
_TOLERANCE = 1.5
# Multiples of these fill the unit cube evenly: they give each copy's two phases, angle and scale.
_STRIDES = 1.1673039782614187 ** -np.arange(1.0, 5)
# And multiples of this prime reach each whole pixel of a cell once.
_PIXEL_STRIDE = 101
_TURNED, _TURNED_AGAIN, _UNTURNED = range(3)


class Result(NamedTuple):
    """Of the copies, how many were matched at all, and how many in the right place."""

    found: int
    placed: int
    copies: int


def run(picture: Picture, template: Template, is_fine: bool, is_retry: bool) -> Result:
    """The first batch of copies that loses one, or else the last.

    Turning blurs fine detail, so that is also tried as sharp as a screen shows it. And just beyond
    a search that lost copies, one batch may pass by luck.
    """
    for batch in [_TURNED, *[_UNTURNED] * is_fine, *[_TURNED_AGAIN] * is_retry]:
        result = _try(picture, template, batch)
        if result.placed < result.copies:
            break
    return result


def _try(picture: Picture, template: Template, batch: int) -> Result:
    assert template.symmetry is not None and template.views is not None
    side = int(np.hypot(*picture.size) * template.scales[1]) + 2 * _MARGIN
    copies = int(np.clip(_PIXELS // side**2, _MIN_COPIES, _MAX_COPIES))
    draws = (batch * copies + np.arange(copies))[:, None] * _STRIDES % 1
    angles = np.interp(draws[:, 2], (0, 1), template.angles)
    scales = np.interp(draws[:, 3], (0, 1), template.scales)
    unturned = np.arange(copies if batch == _UNTURNED else 1)
    angles[unturned], scales[unturned] = np.clip(0, *template.angles), np.clip(1, *template.scales)
    linear = turning(angles) * scales[:, None, None]
    cell = CODER.cell_pixels * float(template.views.poses[:, 0].max())
    pixels = round(cell)
    side = (side // pixels + 2) * pixels
    phases = cell * draws[:, :2]
    phases[unturned] = np.column_stack(np.divmod(unturned * _PIXEL_STRIDE % pixels**2, pixels))
    shifts = np.floor((side - cell) / 2 - linear @ (picture.size / 2)) + phases
    # A crop's mirror image stands for its surroundings, which may well look like it.
    border = cv2.BORDER_REFLECT if picture.background == "none" else cv2.BORDER_REPLICATE
    maps = opencv_matrix(linear, shifts)
    scene = np.vstack(
        [cv2.warpAffine(picture.image, one, (side, side), borderMode=border) for one in maps]
    )

    matcher = _core.Matcher({"threshold": _THRESHOLD, "coder": CODER, "templates": [template]})
    matches = matcher.find(np.asarray(scene, np.uint8))
    # A symmetric part may be reported at another angle, but its centre stays.
    centre = np.add(template.anchor, template.symmetry.centre)
    wanted = linear @ (centre + picture.margin) + shifts + np.outer(range(copies), (0, side))
    seen = matches["matrix"] @ np.append(centre - 0.5, 1) + 0.5
    errors = np.linalg.norm(wanted[:, None] - seen, axis=2).min(axis=1, initial=np.inf)
    placed = errors < _TOLERANCE * np.maximum(1, scales)
    return Result(int((errors < side / 2).sum()), int(placed.sum()), copies)

"""Which pixels of a picture without a mask are the object."""

import cv2
import numpy as np

from dotboost.arrays import Array, Bytes, Flags
from dotboost.data.segmentation import cut_out
from dotboost.matcher import regions

# A background is plain if it takes this share of the picture's border, and of each side of it.
_PLAIN_BORDER, _PLAIN_SIDE = 0.6, 0.25
# A pixel is the background's if it is within this many grey levels of it, or within this share of
# the object's contrast, or within this many standard deviations of noise.
_SAME_LEVELS, _SAME_SHARE, _SAME_DEVIATIONS = 6, 0.2, 3
# A tight crop of one object cuts at most this many of its parts.
_MAX_CUT_PARTS = 4
# What a crop shows of a neighbour is at most this share of the object's area.
_MAX_NEIGHBOUR = 0.5
# A glint has every channel at this grey level, and its halo reaches this many pixels further.
_GLINT_LEVEL, _GLINT_HALO = 235, 3
# Glints cover at most this share of an object. Each has an area of at most this times the square
# of its half-width, as an ellipse of 1 to 5 does; a white letter has more.
_MAX_GLINT_SHARE, _MAX_GLINT_AREA = 0.2, 16
# Bodies are parted at necks of twice this share of the picture's side, or twice this many pixels.
_NECK_SHARE, _MAX_NECK = 0.15, 30
# Such a body is the object if it fills this share of the picture.
_MIN_BLOB_AREA = 0.3
# A cluttered margin is cut away at this size, in pixels; under the second, it cannot be told.
_GRABCUT_SIDE, _MIN_GRABCUT_SIDE = 96, 24
# What is cut out is an object if it fills this share of the picture, and has at most this share
# of its contour on the picture's border.
_MIN_AREA, _MAX_TOUCHING = 0.1, 0.15
# And this share of its contour has this share of the contrast at this quantile of the picture's.
_OUTLINED_SHARE, _OUTLINE_CONTRAST, _STRONG_EDGES = 0.7, 0.5, 0.95


def noise_level(image: Array) -> float:
    """The standard deviation of an image's noise, by Immerkær's mask, which ignores edges."""
    second = np.array([1, -2, 1], np.float32)
    response = cv2.sepFilter2D(image[..., image.shape[2] // 2], cv2.CV_32F, second, second)
    # The mask's gain is 6, and the median of a half-normal is 0.675 deviations.
    return float(np.median(np.abs(response[::2, ::2]))) / (6 * 0.675)


def sides(image: Array) -> list[Array]:
    """The outermost rows and columns."""
    return [image[0], image[-1], image[:, 0], image[:, -1]]


def on_plain_background(image: Bytes) -> Flags | None:
    """The pixels that differ from a plain background, if the picture has one all round."""
    background = np.median(np.concatenate(sides(image)), axis=0).astype(np.float32)
    noise = noise_level(image)
    if noise > _SAME_LEVELS / _SAME_DEVIATIONS:
        image, noise = np.atleast_3d(cv2.blur(image, (3, 3))), noise / 3
    distance = np.maximum.reduce(
        [np.abs(image[..., c] - level) for c, level in enumerate(background)]
    )
    contrast = np.quantile(distance[::2, ::2], 0.98)
    tolerance = max(_SAME_LEVELS, _SAME_SHARE * contrast, _SAME_DEVIATIONS * noise)
    inside = distance > tolerance
    plain = [~side for side in sides(inside)]
    if np.concatenate(plain).mean() < _PLAIN_BORDER or min(map(np.mean, plain)) < _PLAIN_SIDE:
        return None
    # A hole shows the background itself. A patch that only passes through its colour does not.
    parts = regions.numbered(~inside)
    exact = np.bincount(parts.ravel(), (distance < tolerance / 3).ravel()) / np.bincount(
        parts.ravel()
    ).clip(1)
    is_object = exact < 0.5
    is_object[regions.cut_by_border(parts)] = False
    return inside | is_object[parts] if inside.any() else None


def among_neighbours(mask: Flags) -> Flags | None:
    """The mask without what the border cuts, if that is only bits beside a larger, whole object."""
    parts = regions.numbered(mask)
    cut, areas = regions.cut_by_border(parts), np.bincount(parts[mask])
    if not len(cut) or areas[cut].max() > _MAX_NEIGHBOUR * areas.max():
        return None
    return mask & ~np.isin(parts, cut)


def is_cut_up(mask: Flags) -> bool:
    """Whether the border cuts through many things, as in a crop of a page or a circuit board."""
    return len(regions.cut_by_border(regions.numbered(mask))) > _MAX_CUT_PARTS


def glints(image: Bytes, mask: Flags) -> Flags:
    """Small, compact, nearly white spots on an object that is mostly darker."""
    white = (np.minimum.reduce(cv2.split(image)) >= _GLINT_LEVEL) & mask
    if not 0 < white.sum() < _MAX_GLINT_SHARE * mask.sum():
        return np.zeros_like(mask)
    parts = regions.numbered(white)
    radii = np.zeros(parts.max() + 1)
    np.maximum.at(
        radii, parts[white], cv2.distanceTransform(white.astype(np.uint8), cv2.DIST_L2, 3)[white]
    )
    is_glint = (radii > 1) & (np.bincount(parts.ravel()) < _MAX_GLINT_AREA * radii**2)
    return regions.grown(is_glint[parts], _GLINT_HALO)


def in_cluttered_margin(image: Bytes) -> Flags | None:
    """The one object in the middle of the picture, if one stands out from what is around it."""
    guesses = (guess(image) for guess in (_central_blob, _grab_cut))
    return next((one for one in guesses if one is not None and _is_outlined(image, one)), None)


def _is_outlined(image: Bytes, mask: Flags) -> bool:
    """Whether a mask's border runs along strong edges. If not, it is only a shade of the object."""
    span = cv2.morphologyEx(cv2.blur(image, (3, 3)), cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    span = np.atleast_3d(span).max(axis=2)
    along = np.quantile(span[mask & regions.grown(~mask, 1)], 1 - _OUTLINED_SHARE)
    return bool(along >= _OUTLINE_CONTRAST * np.quantile(span, _STRONG_EDGES))


def _central_blob(image: Bytes) -> Flags | None:
    """A light or dark body that is clear of the border, though it may touch its neighbours."""
    grey = cv2.blur(image[..., image.shape[2] // 2], (3, 3))
    light = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1]
    neck = min(_NECK_SHARE * min(grey.shape), _MAX_NECK)
    for body in (light, 1 - light):
        contours, _ = cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        filled = cv2.fillPoly(np.zeros_like(body), contours, [1])
        depth = cv2.distanceTransform(filled, cv2.DIST_L2, 3)
        parts = regions.numbered(depth > neck)
        middle = parts[len(parts) // 2, parts.shape[1] // 2]
        if middle and middle not in regions.cut_by_border(parts):
            away = cv2.distanceTransform((parts != middle).astype(np.uint8), cv2.DIST_L2, 3)
            blob = (filled > 0) & (away <= neck + 1)
            if blob.mean() >= _MIN_BLOB_AREA:
                return blob
    return None


def _grab_cut(image: Bytes) -> Flags | None:
    height, width = image.shape[:2]
    zoom = min(1, _GRABCUT_SIDE / max(width, height))
    size = (max(1, round(width * zoom)), max(1, round(height * zoom)))
    if min(size) < _MIN_GRABCUT_SIDE:
        return None
    small: Array = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    border = regions.border(size[::-1], 2)
    across, down = np.meshgrid(*(np.linspace(-1, 1, side) for side in size))
    # The border is background, the middle is likely the object, and the corners are likely not.
    chance = np.where(border, 0, np.where(np.hypot(across, down) < 0.7, 0.7, 0.3))
    parts = regions.numbered(cut_out(small, chance))
    if not parts.any():
        return None
    chosen = (parts == 1 + np.bincount(parts.ravel())[1:].argmax()).astype(np.uint8)
    contours, _ = cv2.findContours(chosen, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    filled = cv2.fillPoly(np.zeros_like(chosen), contours, [1])
    touching = regions.grown(border, 1)[contours[0][:, 0, 1], contours[0][:, 0, 0]].mean()
    if filled.mean() < _MIN_AREA or touching > _MAX_TOUCHING:
        return None
    return cv2.resize(255 * chosen, (width, height)) > 127

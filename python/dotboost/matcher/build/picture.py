"""A template's picture, with how far to trust each of its pixels."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Bytes, Flags, Floats
from dotboost.data.segmentation import cut_out
from dotboost.errors import DotboostError
from dotboost.io.images import Image, as_pixels, opaque_part
from dotboost.io.pixels import ValueRange

MOST_SIDE = 8192
# The trust in a margin that seems to be clutter around the object.
_MARGIN_TRUST = 0.1
_GUESS_PIXELS = 96


@dataclass(frozen=True, eq=False)
class Picture:
    # (h, w, channels).
    image: Bytes
    # From 0, outside the mask, to 1.
    trust: Floats
    # Where the object meets an unknown background, so that an edge may have either sign.
    unsigned: Flags
    # The size of its pixels in the template's own.
    pixel: float = 1.0

    @classmethod
    def of(cls, template: Image, mask: Image | None, value_range: ValueRange | None) -> Self:
        image = np.atleast_3d(as_pixels(template, value_range))
        if max(image.shape) > MOST_SIDE:
            raise DotboostError(f"a template's sides may be at most {MOST_SIDE} pixels")
        opaque = opaque_part(template)
        unsigned = np.zeros(image.shape[:2], bool)
        if opaque is not None:
            image = _over_contrasting_ground(image, opaque)
            unsigned = _grown(opaque, 3) & _grown(~opaque, 3)
        inside = opaque if mask is None else _as_mask(mask, image.shape[:2])
        # An edge on the mask's own border belongs to the object.
        trust = _guessed_trust(image) if inside is None else _grown(inside, 2)
        return cls(image, trust.astype(np.float32), unsigned)

    def shrunk(self, pixel: float) -> Self:
        """The picture with pixels of this size, resampled as a scene's would be."""
        size = np.ceil(np.array(self.image.shape[1::-1]) / pixel).astype(int).tolist()
        layers = (self.image, (255 * self.trust).astype(np.uint8), self.unsigned * np.uint8(255))
        region = [0, 0, size[0] * pixel, size[1] * pixel]
        image, trust, unsigned = (
            _core.Pyramid(layer, pixel).crop(region, size) for layer in layers
        )
        widened = cv2.dilate(trust, np.ones((3, 3), np.uint8)) if pixel > 2 else trust[..., 0]
        return type(self)(image, widened / np.float32(255), unsigned[..., 0] > 0, pixel)


def _grown(mask: Flags, pixels: int) -> Flags:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * pixels + 1,) * 2)
    return cv2.dilate(mask.astype(np.uint8), disc) > 0


def _as_mask(mask: Image, shape: tuple[int, ...]) -> Flags:
    pixels = np.atleast_3d(mask if isinstance(mask, np.ndarray) else as_pixels(mask))
    if pixels.shape[:2] != shape or pixels.ndim != 3 or pixels.dtype.kind not in "biuf":
        raise DotboostError(
            f"mask must have the template's shape {shape}, got {np.shape(pixels)[:2]}"
        )
    level = pixels[..., :3].max(axis=2)
    return level > level.max() / 2


def _over_contrasting_ground(image: Bytes, opaque: Flags) -> Bytes:
    """Editors leave any one colour under clear pixels. If it hides the outline, replace it."""
    hidden, rim = image[~opaque], image[opaque & _grown(~opaque, 2)].astype(np.float32)
    if np.median(np.abs(rim - np.median(hidden, axis=0)).max(axis=1)) > 40:
        return image
    return np.where(opaque[..., None], image, np.uint8(0 if rim.mean() > 127 else 255))


def _guessed_trust(image: Bytes) -> Array:
    """Without a mask: if one object stands out from a cluttered margin, trust the margin little."""
    height, width = image.shape[:2]
    zoom = min(1, _GUESS_PIXELS / max(width, height))
    size = (max(1, round(width * zoom)), max(1, round(height * zoom)))
    small: Array = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    everywhere = np.ones((height, width), np.float32)
    border = np.ones(size[::-1], bool)
    border[2:-2, 2:-2] = False
    if min(size) < 24 or small[border].std(axis=0).max() < 8:
        return everywhere
    across, down = np.meshgrid(*(np.linspace(-1, 1, side) for side in size))
    chance = np.where(border, 0, np.where(np.hypot(across, down) < 0.7, 0.7, 0.3))
    count, parts = cv2.connectedComponents(cut_out(small, chance).astype(np.uint8))
    if count < 2:
        return everywhere
    chosen = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
    contours, _ = cv2.findContours(
        chosen.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    filled = cv2.fillPoly(np.zeros(size[::-1], np.uint8), contours, [1]) > 0
    touching = _grown(border, 1)[contours[0][:, 0, 1], contours[0][:, 0, 0]].mean()
    if filled.mean() < 0.1 or touching > 0.15:
        return everywhere
    near = cv2.resize(_grown(filled, 2).astype(np.float32), (width, height))
    return np.maximum(near, _MARGIN_TRUST)

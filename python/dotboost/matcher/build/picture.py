"""A template's picture, with what is known about each of its pixels."""

from dataclasses import dataclass, replace
from typing import Literal, Self, cast

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dotboost import _core
from dotboost.arrays import Array, Bytes, Flags, Floats
from dotboost.errors import DotboostError
from dotboost.geometry import boxes
from dotboost.io.images import Image, as_pixels, opaque_part
from dotboost.io.pixels import ValueRange
from dotboost.matcher import regions
from dotboost.matcher.build import foreground

MAX_SIDE = 8192
# The weight of the edges of glints, and of what seems to be clutter around the object.
_CLUTTER_WEIGHT = 0.1
# The clear pixels put around a sprite, so that an outline on the picture's border is an edge.
_SPRITE_MARGIN = 8
# Under clear pixels, a colour nearer than this many grey levels to the rim's hides the outline.
_MIN_RIM_CONTRAST = 40
# An object is solid if this share of it lies more than this many pixels from its outline.
_SOLID_SHARE, _SOLID_DEPTH = 0.2, 2
# A background whose channels differ by more than this many grey levels is coloured.
_COLOURED = 40


@dataclass(frozen=True, eq=False)
class Picture:
    # (h, w, channels).
    image: Bytes
    # Which pixels are the object.
    mask: Flags
    # What the rest is: nothing, one plain colour, seeming clutter, or what the user left out.
    background: Literal["none", "plain", "clutter", "masked"]
    # How much an edge counts at each pixel, from 0 to 1.
    weight: Floats
    # Where an edge may have either polarity, as the picture does not show what lies behind it.
    unsigned: Flags
    # The pixels that were added on each side of the user's picture.
    margin: int = 0
    # The size of its pixels in the template's own.
    pixel: float = 1.0
    # True if the user gave the mask, even one that is on everywhere.
    mask_given: bool = False

    @classmethod
    def of(
        cls,
        template: Image,
        mask: Image | None,
        box: ArrayLike | None,
        value_range: ValueRange | None,
    ) -> Self:
        whole = np.atleast_3d(as_pixels(template, value_range))
        part = box_slices(box, whole.shape)
        image, opaque = np.ascontiguousarray(whole[part]), opaque_part(template)
        if max(image.shape) > MAX_SIDE:
            raise DotboostError(f"a template's sides may be at most {MAX_SIDE} pixels")
        inside = None if mask is None else mask_in_box(mask, whole.shape[:2], part)
        if opaque is not None and not opaque[part].all():
            return replace(cls._of_sprite(image, opaque[part], inside), mask_given=True)
        picture = replace(cls._of_photo(image, inside), mask_given=inside is not None)
        glints = foreground.glints(image, picture.mask)
        # With no other outline, the spots are the object.
        if picture.background == "none" or not is_solid(picture.mask & ~glints):
            return picture
        weight = np.where(glints, np.minimum(picture.weight, _CLUTTER_WEIGHT), picture.weight)
        return replace(picture, weight=weight)

    @classmethod
    def _of_photo(cls, image: Bytes, inside: Flags | None) -> Self:
        signed, even = np.zeros(image.shape[:2], bool), np.ones(image.shape[:2], np.float32)
        if inside is not None and not inside.all():
            return cls(image, inside, "masked", _near(inside), signed)
        if inside is None and (found := foreground.on_plain_background(image)) is not None:
            if (alone := foreground.among_neighbours(found)) is not None and is_solid(alone):
                return cls(image, alone, "plain", np.maximum(_near(alone), _CLUTTER_WEIGHT), signed)
            # Thin strokes on a coloured ground, such as a button's label, are one with it.
            is_apart = is_solid(found) or np.ptp(np.median(image[~found], axis=0)) <= _COLOURED
            if is_apart and not foreground.is_cut_up(found):
                return cls(image, found, "plain", even, signed)
        elif inside is None and (found := foreground.in_cluttered_margin(image)) is not None:
            reach = max(2, max(image.shape) // 48)
            weight = np.maximum(regions.grown(found, reach), np.float32(_CLUTTER_WEIGHT))
            return cls(image, found, "clutter", weight, signed)
        return cls(image, ~signed, "none", even, signed)

    @classmethod
    def _of_sprite(cls, image: Bytes, opaque: Flags, inside: Flags | None) -> Self:
        if not opaque.any():
            raise DotboostError("the template has no edges: every pixel of it is transparent")
        margin = ((_SPRITE_MARGIN,) * 2,) * 2
        mask = np.pad(opaque if inside is None else inside, margin)
        # Editors leave any colour under clear pixels. It is kept if it shows the outline.
        hidden = np.median(image[~opaque], axis=0)
        image, opaque = np.pad(image, (*margin, (0, 0))), np.pad(opaque, margin)
        rim = image[opaque & regions.grown(~opaque, 2)]
        if np.median(np.abs(rim - hidden).max(axis=1)) <= _MIN_RIM_CONTRAST:
            hidden[:] = 0 if rim.mean() > 127 else 255
        image[~opaque] = hidden
        unsigned = regions.grown(opaque, 3) & regions.grown(~opaque, 3)
        return cls(image, mask, "masked", _near(mask), unsigned, margin=_SPRITE_MARGIN)

    @property
    def size(self) -> Array:
        """Width and height, with the margin."""
        return np.array(self.mask.shape[::-1])

    @property
    def is_crop(self) -> bool:
        """Whether it was cut from a scene, with no sure outline around the object."""
        return self.background in ("none", "clutter")

    def without_margin(self, layer: Array) -> Array:
        """The part of one of its arrays that the user gave."""
        width, height = self.size - self.margin
        return np.ascontiguousarray(layer[self.margin : height, self.margin : width])

    def shrunk(self, pixel: float) -> Self:
        """The picture with pixels of this size, resampled as a scene's would be."""
        size = np.ceil(self.size / pixel).astype(int).tolist()
        region = [0, 0, size[0] * pixel, size[1] * pixel]
        flags = np.dstack([self.mask, self.weight, self.unsigned]) * np.float32(255)
        image, flags = (
            _core.Pyramid(layer, pixel).crop(region, size)
            for layer in (self.image, flags.astype(np.uint8))
        )
        # Shrinking spreads an edge beyond the weight around it.
        weight = cv2.dilate(flags[..., 1], np.ones((3, 3))) if pixel > 2 else flags[..., 1]
        return replace(
            self,
            image=image,
            mask=flags[..., 0] > 127,
            weight=weight / np.float32(255),
            unsigned=flags[..., 2] > 0,
            pixel=pixel,
        )


def depth(mask: Flags) -> Floats:
    """Each pixel's distance from the nearest one outside the mask or the picture."""
    padded = np.pad(mask, 1).astype(np.uint8)
    return np.asarray(cv2.distanceTransform(padded, cv2.DIST_L2, 3), np.float32)[1:-1, 1:-1]


def is_solid(mask: Flags) -> bool:
    """Whether an object has an inside, unlike a line drawing or small print."""
    return bool((depth(mask) > _SOLID_DEPTH).sum() > _SOLID_SHARE * mask.sum())


def _near(mask: Flags) -> Floats:
    """An edge on the mask's own border belongs to the object."""
    return regions.grown(mask, 2).astype(np.float32)


def box_slices(box: ArrayLike | None, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns of a picture that a box holds; with no box, all of them."""
    height, width = shape[:2]
    if box is None:
        return np.s_[0:height, 0:width]
    x0, y0, x1, y1 = (
        np.rint(boxes.as_boxes(cast("ArrayLike", [box]), "box")).ravel().tolist()
        if np.size(box)
        else [0] * 4
    )
    if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
        raise DotboostError(
            f"box must be (x0, y0, x1, y1) within the picture's {width} x {height} pixels, "
            f"got {box!r:.80}"
        )
    return np.s_[int(y0) : int(y1), int(x0) : int(x1)]


def mask_in_box(mask: Image, shape: tuple[int, ...], part: tuple[slice, slice]) -> Flags:
    """The mask within the box. It may have the box's shape or the whole picture's."""
    pixels = np.atleast_3d(mask if isinstance(mask, np.ndarray) else as_pixels(mask))
    shapes = (shape, tuple(side.stop - side.start for side in part))
    if pixels.shape[:2] not in shapes or pixels.ndim != 3 or pixels.dtype.kind not in "biuf":
        raise DotboostError(
            f"mask must have the template's shape {' or '.join(map(str, dict.fromkeys(shapes)))}, "
            f"got {pixels.shape[:2]}"
        )
    level = pixels[..., :3].max(axis=2)
    inside = level > level.max() / 2
    return inside[part] if inside.shape == shape else inside

"""What the good samples of a part have in common, and how they vary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dotboost.arrays import Bytes, Flags, Floats
from dotboost.io.pixels import with_channels
from dotboost.matcher import regions
from dotboost.matcher.build.foreground import in_cluttered_margin
from dotboost.matcher.compare import filters
from dotboost.matcher.compare.background import Background
from dotboost.matcher.compare.deviation import Deviation, deviation
from dotboost.matcher.compare.registration import register

# Good samples vary where one is off by this share of the tolerance; less is noise.
_LEAST_VARIATION = 0.6
# A few samples do not show the whole range, so a part may vary this many times as much, and so
# many pixels farther.
_VARIATION_FACTOR, _VARIATION_REACH = 1.5, 3
# A picture's margin is this share of its size. It shows other surroundings than the part has if
# this share of it differs.
_MARGIN_SHARE, _OTHER_SURROUNDINGS = 0.08, 0.05
# The error of an outline that was cut out of clutter, as a share of the picture's size.
_CUT_OUT_ERROR = 0.015


class GoodSample(NamedTuple):
    """A picture of a good part, grey or BGR, and which of its pixels are the part, if known."""

    pixels: Bytes
    mask: Flags | None = None


class Comparison(NamedTuple):
    """One part against its good samples, in the reference's frame.

    Attributes:
        strength: Each pixel's departure over what is allowed there, so that above 1 it differs.
        shift: How far a point of an edge was allowed to be out of place, in pixels.
        whole: Whether all of the part lies in the scene.
    """

    strength: Floats
    shift: float
    whole: bool


@dataclass(frozen=True, eq=False)
class VariationModel:
    """One good sample as the reference, and how far the others are from it.

    Each of the others comes with the homography from the reference's pixel centres to its own.
    """

    reference: GoodSample
    others: Sequence[tuple[Bytes, Floats]]

    def compare(self, scene: Bytes, homography: Floats) -> Comparison:
        """`homography` takes the reference's pixel centres to the scene's."""
        found = self._deviation(scene, homography)
        if found is None:
            return Comparison(np.zeros(self._background.mask.shape, np.float32), 0, whole=False)
        if self.reference.mask is None and _surroundings_differ(found) and self._cut_out:
            return self._cut_out.compare(scene, homography)
        strength = found.excess / (found.tolerance + self._variation[:, None])
        return Comparison(strength.max(axis=(0, 1)), found.shift, found.whole)

    @cached_property
    def _background(self) -> Background:
        return Background.of(filters.as_planes(self.reference.pixels), self.reference.mask)

    @cached_property
    def _variation(self) -> Floats:
        """How much brighter, then darker, a good part may be: (2, h, w) shares of the contrast."""
        variation: Floats = np.zeros((2, *self._background.mask.shape), np.float32)
        for pixels, homography in self.others:
            if found := self._deviation(pixels, homography):
                varying = found.excess * (found.excess > _LEAST_VARIATION * found.tolerance)
                variation = np.maximum(variation, varying.max(axis=1))
        return _VARIATION_FACTOR * filters.local_max(variation, _VARIATION_REACH)

    @cached_property
    def _cut_out(self) -> "VariationModel | None":
        """The same with the part cut out of the clutter in its picture, if that can be done."""
        pixels = self.reference.pixels
        if (mask := in_cluttered_margin(np.atleast_3d(pixels))) is None:
            return None
        mask = regions.shrunk(mask, round(_CUT_OUT_ERROR * max(mask.shape)))
        return VariationModel(GoodSample(pixels, mask), self.others) if mask.any() else None

    def _deviation(self, scene: Bytes, homography: Floats) -> Deviation | None:
        reference = self.reference.pixels
        channels = 3 if reference.ndim == scene.ndim == 3 else 1
        sample = filters.as_planes(with_channels(reference, channels))
        pair = register(sample, self._background, with_channels(scene, channels), homography)
        return None if pair is None else deviation(pair, self._background)


class Standard(NamedTuple):
    """What a template's matches are compared with, and the homography from that to the template."""

    model: VariationModel
    to_template: Floats


# Finds a sample in each of some pictures, as a homography between pixel centres, or else None.
Locate = Callable[[GoodSample, Sequence[Bytes]], Sequence[Floats | None]]


def standards(samples: Sequence[GoodSample], locate: Locate) -> list[Standard]:
    """A standard for each good sample of one class.

    The first is the reference of all in which it is found. The rest show another side of the part,
    and are grouped in the same way.
    """
    result: dict[int, Standard] = {}
    while left := [index for index in range(len(samples)) if index not in result]:
        first, *rest = left
        found = locate(samples[first], [samples[index].pixels for index in rest]) if rest else []
        poses = {index: pose for index, pose in zip(rest, found, strict=True) if pose is not None}
        model = VariationModel(samples[first], [(samples[i].pixels, poses[i]) for i in poses])
        result |= {i: Standard(model, pose) for i, pose in {first: np.eye(3), **poses}.items()}
    return [result[index] for index in range(len(samples))]


def _surroundings_differ(found: Deviation) -> bool:
    differing = (found.excess > found.tolerance).max(axis=(0, 1))
    margin = regions.border(differing.shape, 1 + int(_MARGIN_SHARE * min(differing.shape)))
    return bool(differing[margin].mean() > _OTHER_SURROUNDINGS)

"""Data augmentation: varied copies of the examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Bytes, Floats, Indices
from dotboost.data.segmentation import cut_out
from dotboost.detector.train.examples import Example
from dotboost.detector.train.plan import Plan
from dotboost.detector.train.scenes import Scene
from dotboost.detector.train.symmetry import MIRROR, Symmetry
from dotboost.dot.regions import Regions
from dotboost.geometry import boxes, rects
from dotboost.geometry.outlines import circle
from dotboost.geometry.warping import warped
from dotboost.io.pixels import with_channels
from dotboost.threads import parallel_map

# A few examples get as many copies in all as this many would.
_FEWEST_EXAMPLES = 36
# The deviations of a copy's tilt in degrees and of its log stretch, and the share that is pasted
# elsewhere. They are multiplied by up to `_MOST_STRENGTH` for a class with few examples.
_TILT_DEGREES, _STRETCH, _PASTED = 4.0, 0.06, 0.28
# That applies in full to a class of the first number of examples, and not at all from the second.
_MOST_STRENGTH, _STRENGTH_COUNTS = 1.7, (5, 80)
# The share that is pasted, of crops whose own surroundings are not real.
_PASTED_CROPS = 0.85
# The shares of the copies that a border cuts, and that a band hides in part.
_CUT_BY_BORDER, _PARTLY_HIDDEN = 0.1, 0.1
# Beyond this many degrees, the upright box of a turned object needs its true shape.
_SLIGHT_ROTATION = 15
# That shape is found at this size and with this margin, in pixels, which takes as long as about ten
# copies. An example with fewer copies than the last number goes without.
_CUT_PIXELS, _CUT_MARGIN, _COPIES_WORTH_A_CUT = 28, 5, 8
# Without other variation, a rotation is covered in steps of this many degrees.
_PLAIN_ROTATION_STEP = 10
# A copy reaches beyond its box by this share of a side, and of the box's size.
_CONTEXT = 0.4


@dataclass(frozen=True, eq=False)
class AugmentedSet:
    """Small pictures of one object each."""

    regions: Regions
    class_id: Indices
    photo: Indices
    # Which example each is a copy of, and whether it is mirrored.
    example: Indices
    mirrored: Array

    def __len__(self) -> int:
        return len(self.regions)

    def __getitem__(self, rows: Any) -> Self:
        fields = (self.class_id, self.photo, self.example, self.mirrored)
        return type(self)(self.regions[rows], *(values[rows] for values in fields))


def plain_copies(examples: Sequence[Example], symmetries: dict[int, Symmetry]) -> AugmentedSet:
    """Each example as it is, and mirrored if its class allows."""
    jobs = [(index, False) for index in range(len(examples))]
    jobs += [(i, True) for i, e in enumerate(examples) if symmetries[e.label.class_id].mirror]
    made = []
    for index, mirrored in jobs:
        image, rect = examples[index].image, examples[index].rect
        if mirrored:
            rect = rects.transformed(rect, MIRROR, np.array([image.shape[1], 0]))
            image = np.ascontiguousarray(image[:, ::-1])
        made.append((_core.Pyramid(image), rect, mirrored))
    return _gather(examples, np.array([index for index, _ in jobs]), made)


def rotated_copies(
    examples: Sequence[Example],
    symmetries: dict[int, Symmetry],
    most: int,
    rng: np.random.Generator,
) -> AugmentedSet:
    """Each example at random angles that its class allows, and otherwise as it is."""
    rotation = max(symmetry.rotation for symmetry in symmetries.values())
    count = int(np.clip(2 * rotation / _PLAIN_ROTATION_STEP, 1, max(1, most // len(examples))))
    made = []
    for example in examples:
        hull = _hull(example, rotation > _SLIGHT_ROTATION)
        for _ in range(count):
            turn = symmetries[example.label.class_id].draw(rng)
            image, _, rect = _warp(example, hull, turn, False, rng)
            made.append((_core.Pyramid(image), rect, bool(np.linalg.det(turn) < 0)))
    return _gather(examples, np.repeat(np.arange(len(examples)), count), made)


def varied_copies(
    examples: Sequence[Example],
    scenes: Sequence[Scene],
    symmetries: dict[int, Symmetry],
    per_example: int,
    plan: Plan,
    rng: np.random.Generator,
) -> AugmentedSet:
    """Copies that are turned, stretched, pasted into the scenes, partly hidden, or cut off."""
    class_id = np.array([example.label.class_id for example in examples])
    total = min(per_example * max(len(examples), _FEWEST_EXAMPLES), plan.copies)
    # Rare classes get more than their share, but not as much as the common ones.
    per_class = np.bincount(class_id)
    weights = per_class[class_id] ** -0.5
    counts = np.ceil(total * weights / weights.sum()).astype(int)

    def copy_one(job: tuple[Example, int, np.random.Generator]) -> list[_Made]:
        example, count, rng = job
        symmetry = symmetries[example.label.class_id]
        hull = _hull(example, symmetry.rotation > _SLIGHT_ROTATION and count >= _COPIES_WORTH_A_CUT)
        strength = np.interp(
            np.log(per_class[example.label.class_id]), np.log(_STRENGTH_COUNTS), [_MOST_STRENGTH, 1]
        )
        variety = _Variety(symmetry, float(strength), plan.object_pixels, scenes)
        return [_copy(example, hull, variety, rng) for _ in range(count)]

    jobs = zip(examples, counts, rng.spawn(len(examples)), strict=True)
    made = [copy for copies in parallel_map(copy_one, jobs) for copy in copies]
    return _gather(examples, np.repeat(np.arange(len(examples)), counts), made)


_Made = tuple[_core.Pyramid, Floats, bool]


class _Variety(NamedTuple):
    """How the copies of one example vary."""

    symmetry: Symmetry
    strength: float
    object_pixels: float
    scenes: Sequence[Scene]


def _gather(examples: Sequence[Example], source: Indices, made: Sequence[_Made]) -> AugmentedSet:
    pictures, made_rects, mirrored = zip(*made, strict=True)
    class_id, photo = np.array([(e.label.class_id, e.photo) for e in examples])[source].T
    return AugmentedSet(
        Regions.one_each(pictures, made_rects), class_id, photo, source, np.array(mirrored)
    )


def _hull(example: Example, exact: bool) -> Floats:
    """Points around the object, from the centre of its box, whose bounds are that box."""
    if rects.is_turned(example.rect):
        return rects.shapes(example.rect) - boxes.centres(example.box)
    extent = boxes.sides(example.box)
    points = None
    if example.label.outline:
        points = np.concatenate(example.label.outline)
    elif exact and not example.tight:
        points = _silhouette_points(example)
    if points is None or not np.ptp(points, axis=0).all():
        # A rounded shape, between an ellipse and the box itself.
        points = np.sign(circle()) * np.abs(circle()) ** 0.8
    return ((points - points.min(axis=0)) / np.ptp(points, axis=0) - 0.5) * extent


def _silhouette_points(example: Example) -> Floats | None:
    """The object's pixels, if those that stand out from the surroundings span its box."""
    extent, step = boxes.sides(example.box), float(boxes.sizes(example.box)) / _CUT_PIXELS
    inner = np.maximum(2, np.rint(extent / step)).astype(int)
    reach = _CUT_MARGIN * np.tile(extent / inner, 2) * (-1, -1, 1, 1)
    size = (inner + 2 * _CUT_MARGIN).tolist()
    image = _core.Pyramid(example.image).crop(example.box + reach, size)
    chance = np.pad(np.full(inner[::-1], 0.9), _CUT_MARGIN)
    points = np.argwhere(cut_out(image, chance))[:, ::-1].astype(np.float32)
    spans = len(points) and (np.ptp(points, axis=0) + 1 > 0.8 * inner).all()
    return cv2.convexHull(points)[:, 0].astype(np.float32) if spans else None


def _copy(example: Example, hull: Floats, variety: _Variety, rng: np.random.Generator) -> _Made:
    symmetry, strength, object_pixels, scenes = variety
    wide, tall, skew = rng.normal(0, strength * _STRETCH, 3) * (1, 1, 0.7)
    zoom = min(1.1, object_pixels * rng.uniform(0.9, 1.5) / float(boxes.sizes(example.rect[:4])))
    turn = symmetry.draw(rng, rng.normal(0, strength * _TILT_DEGREES))
    linear = zoom * turn @ [[np.exp(wide), skew], [0, np.exp(tall)]]
    image, box, rect = _warp(example, hull, linear, rng.random() < _CUT_BY_BORDER, rng)
    if rng.random() < (_PASTED_CROPS if example.tight else strength * _PASTED):
        image = _pasted(image, box, scenes[int(rng.integers(len(scenes)))], rng)
    if rng.random() < _PARTLY_HIDDEN:
        _hide_part(image, box, scenes[int(rng.integers(len(scenes)))], rng)
    return _core.Pyramid(image), rect, bool(np.linalg.det(turn) < 0)


def _warp(
    example: Example, hull: Floats, linear: Floats, cut: bool, rng: np.random.Generator
) -> tuple[Bytes, Floats, Floats]:
    """The example under a linear map: its picture, its upright box, and the box to learn."""
    points = hull @ linear.T
    low, extent = points.min(axis=0), np.ptp(points, axis=0)
    before = after = _CONTEXT * (extent + np.sqrt(extent.prod()))
    if cut:
        before, after = _cut_by_border(np.array([before, after]), extent, rng)
    size = np.maximum(1, np.rint(before + extent + after)).astype(int)
    shift = before - low - linear @ boxes.centres(example.box)
    box = boxes.clipped(np.concatenate([before, before + extent]), size)
    rect = rects.transformed(example.rect, linear, shift) if rects.is_turned(example.rect) else box
    return warped(example.image, linear, shift, size), box, rect


def _cut_by_border(margins: Floats, extent: Floats, rng: np.random.Generator) -> Floats:
    """Margins for an object that one edge of the picture cuts, or that several edges touch."""
    if rng.random() < 0.6:
        side, axis = rng.integers(2, size=2)
        margins[side, axis] = -rng.uniform(0, 0.25) * extent[axis]
        return margins
    return np.where(rng.random((2, 2)) < 0.75, rng.uniform(-0.03, 0.06, (2, 2)) * extent, margins)


def _elsewhere(image: Bytes, scene: Scene, rng: np.random.Generator) -> Bytes:
    """A random part of a scene, in the image's shape."""
    size = np.array(image.shape[1::-1])
    span = size * min(rng.uniform(1, 3), (scene.pixels.size / size).min())
    corner = rng.random(2) * (scene.pixels.size - span)
    part = scene.pixels.crop([*corner, *(corner + span)], size.tolist())
    return with_channels(part if part.shape[2] == 3 else part[..., 0], image[0, 0].size)


def _hide_part(image: Bytes, box: Floats, scene: Scene, rng: np.random.Generator) -> None:
    """Lay a band of a scene across the box, as a post or a rail in front of it would."""
    axis, share = rng.integers(2), rng.uniform(0.08, 0.25)
    start = box[axis] + rng.uniform(0, 1 - share) * boxes.sides(box)[axis]
    band = slice(int(start), int(start + share * boxes.sides(box)[axis]))
    where = (band,) if axis else (slice(None), band)
    image[where] = _elsewhere(image, scene, rng)[where]


def _pasted(image: Bytes, box: Floats, scene: Scene, rng: np.random.Generator) -> Bytes:
    """The box as it is, with its surroundings faded into a random part of a scene."""
    size, behind = image.shape[1::-1], _elsewhere(image, scene, rng)
    fade = rng.uniform(0.03, 0.15) * float(boxes.sizes(box))
    across, down = (
        np.clip(1 + np.minimum(at - box[axis], box[axis + 2] - at) / fade, 0, 1)
        for axis, at in enumerate(np.arange(side, dtype=np.float32) + 0.5 for side in size)
    )
    alpha = np.outer(down, across).astype(np.float32)
    blended: Array = cv2.blendLinear(image, behind, alpha, 1 - alpha)
    return blended

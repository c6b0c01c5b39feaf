"""Varied copies of the examples, which stand in for photos never taken."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Bytes, Floats, Indices
from dotboost.data.segmentation import cut_out
from dotboost.detector.train.scenes import Scene
from dotboost.detector.train.symmetry import Symmetry
from dotboost.detector.train.training_set import Example
from dotboost.dot.regions import Regions
from dotboost.geometry import boxes
from dotboost.geometry.outlines import circle
from dotboost.geometry.warping import warped
from dotboost.io.pixels import with_channels
from dotboost.threads import parallel_map

# A few examples get as many copies in all as this many would.
_FEWEST_EXAMPLES = 36
_MOST_COPIES = 3000
# These three are multiplied by up to 1.7 for a class with few examples.
_TILT_DEGREES = 4.0
_STRETCH = 0.06
_PASTED = 0.28
_CUT_BY_BORDER = 0.1
_PARTLY_HIDDEN = 0.1
# Beyond this many degrees, a turned box needs the object's true shape.
_SLIGHT_ROTATION = 15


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
        image, box = examples[index].image, examples[index].box
        if mirrored:
            box = boxes.mirrored(box, image.shape[1])
            image = np.ascontiguousarray(image[:, ::-1])
        made.append((_core.Pyramid(image), box, mirrored))
    return _gather(examples, np.array([index for index, _ in jobs]), made)


def varied_copies(
    examples: Sequence[Example],
    scenes: Sequence[Scene],
    symmetries: dict[int, Symmetry],
    per_example: int,
    object_pixels: float,
    rng: np.random.Generator,
) -> AugmentedSet:
    """Copies that are turned, stretched, pasted into the scenes, partly hidden, or cut off."""
    class_id = np.array([example.label.class_id for example in examples])
    total = min(per_example * max(len(examples), _FEWEST_EXAMPLES), _MOST_COPIES)
    # Rare classes get more than their share, but not as much as the common ones.
    per_class = np.bincount(class_id)
    weights = per_class[class_id] ** -0.5
    counts = np.ceil(total * weights / weights.sum()).astype(int)

    def copy_one(job: tuple[Example, int, np.random.Generator]) -> list[_Made]:
        example, count, rng = job
        symmetry = symmetries[example.label.class_id]
        hull = _hull(example, symmetry.rotation > _SLIGHT_ROTATION)
        vigour = np.interp(np.log(per_class[example.label.class_id]), np.log([5, 80]), [1.7, 1])
        variety = _Variety(symmetry, float(vigour), object_pixels, scenes)
        return [_copy(example, hull, variety, rng) for _ in range(count)]

    jobs = zip(examples, counts, rng.spawn(len(examples)), strict=True)
    made = [copy for copies in parallel_map(copy_one, jobs) for copy in copies]
    return _gather(examples, np.repeat(np.arange(len(examples)), counts), made)


_Made = tuple[_core.Pyramid, Floats, bool]


class _Variety(NamedTuple):
    """How the copies of one example vary."""

    symmetry: Symmetry
    vigour: float
    object_pixels: float
    scenes: Sequence[Scene]


def _gather(examples: Sequence[Example], source: Indices, made: Sequence[_Made]) -> AugmentedSet:
    pictures, xyxy, mirrored = zip(*made, strict=True)
    class_id, photo = np.array([(e.label.class_id, e.photo) for e in examples])[source].T
    return AugmentedSet(
        Regions.one_each(pictures, xyxy), class_id, photo, source, np.array(mirrored)
    )


def _hull(example: Example, exact: bool) -> Floats:
    """Points around the object, from the centre of its box, whose bounds are that box."""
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
    x0, y0, x1, y1 = np.rint(example.box).astype(int)
    chance = np.zeros(example.image.shape[:2])
    chance[y0:y1, x0:x1] = 0.9
    points = np.argwhere(cut_out(example.image, chance))[:, ::-1].astype(np.float32)
    spans = len(points) and (np.ptp(points, axis=0) + 1 > 0.8 * boxes.sides(example.box)).all()
    return cv2.convexHull(points)[:, 0].astype(np.float32) if spans else None


def _copy(example: Example, hull: Floats, variety: _Variety, rng: np.random.Generator) -> _Made:
    symmetry, vigour, object_pixels, scenes = variety
    wide, tall, skew = rng.normal(0, vigour * _STRETCH, 3) * (1, 1, 0.7)
    zoom = min(1.1, object_pixels * rng.uniform(0.9, 1.5) / float(boxes.sizes(example.box)))
    turn = symmetry.draw(rng, rng.normal(0, vigour * _TILT_DEGREES))
    linear = zoom * turn @ [[np.exp(wide), skew], [0, np.exp(tall)]]
    points = hull @ linear.T
    low, extent = points.min(axis=0), np.ptp(points, axis=0)
    before = after = 0.3 * extent + 0.3 * np.sqrt(extent.prod())
    if rng.random() < _CUT_BY_BORDER:
        before, after = _cut_by_border(np.array([before, after]), extent, rng)
    size = np.maximum(1, np.rint(before + extent + after)).astype(int)
    shift = before - low - linear @ boxes.centres(example.box)
    image = warped(example.image, linear, shift, size)
    box = boxes.clipped(np.concatenate([before, before + extent]), size)
    if rng.random() < (0.85 if example.tight else vigour * _PASTED):
        image = _pasted(image, box, scenes[int(rng.integers(len(scenes)))], rng)
    if rng.random() < _PARTLY_HIDDEN:
        _hide_part(image, box, scenes[int(rng.integers(len(scenes)))], rng)
    return _core.Pyramid(image), box, bool(np.linalg.det(turn) < 0)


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

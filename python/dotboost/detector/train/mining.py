"""Finding background in the scenes: at random, or wherever a cascade gives false alarms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Bytes, Flags, Floats, Indices
from dotboost.detector.recipe import Recipe
from dotboost.detector.train.parts import Overlap
from dotboost.detector.train.scenes import UNSURE, Scene
from dotboost.detector.train.window_shapes import WindowShape
from dotboost.dot.cascade import Cascade
from dotboost.dot.regions import Regions
from dotboost.geometry import boxes, rects
from dotboost.metrics.matching import LEAST_IOU
from dotboost.threads import parallel_map

# Windows that overlap more than this are one candidate.
CANDIDATE_OVERLAP = Overlap(0.5)
# A box that overlaps no object this much is background.
BACKGROUND_IOU = 0.3
# The verifier can move a candidate that overlaps an object this much onto it.
RECOVERABLE_IOU = 0.4
# A box is ignored if this share of it lies in an ignored one.
IGNORED_SHARE = 0.5
# The middle of an object spans this share of its sides.
_CORE_SHARE = 0.8
# A scan keeps this many more windows for each object of the scene.
_WINDOWS_PER_OBJECT = 6


@dataclass(frozen=True, eq=False)
class Assignment:
    """For each of some boxes, the object that it overlaps most."""

    overlap: Floats
    rects: Floats
    class_id: Indices
    # True where the labels do not say what the box holds.
    ignored: Flags
    # True where the box may hold an object that nobody has labelled.
    unverified: Flags

    @classmethod
    def of(cls, regions: Regions, scenes: Sequence[Scene]) -> Self:
        """The truth of boxes that are ordered by scene."""
        count = len(regions)
        flags = np.zeros((2, count), bool)
        truth = cls(np.zeros(count), regions.rects.copy(), np.full(count, UNSURE), *flags)
        ends = np.searchsorted(regions.picture, np.arange(len(scenes) + 1))
        for scene, first, end in zip(scenes, ends, ends[1:], strict=False):
            rows = slice(first, end)
            own = rects.clipped(regions.rects[rows], scene.pixels.size)
            if len(scene.rects):
                truth.overlap[rows], which = rects.nearest(own, scene.rects)
                truth.rects[rows], truth.class_id[rows] = scene.rects[which], scene.class_id[which]
            own = rects.bounds(own)
            if scene.unlabelled_classes:
                truth.unverified[rows] = ~(
                    on_negatives(own, scene) | _centred_on_objects(own, scene)
                )
            if len(scene.ignore):
                within = boxes.nearest(own, scene.ignore, boxes.share_inside)[0] > IGNORED_SHARE
                near = boxes.nearest(own, scene.ignore)[0] > BACKGROUND_IOU
                truth.ignored[rows] = (within | near) & (truth.overlap[rows] < LEAST_IOU)
        truth.ignored[(truth.class_id == UNSURE) & (truth.overlap >= BACKGROUND_IOU)] = True
        return truth

    def background(self, only_class: int | None = None, overlap: float = BACKGROUND_IOU) -> Flags:
        """Which boxes are surely not an object; or, given a class, not one of that class."""
        return self.presumed_background(only_class, overlap) & ~self.unverified

    def presumed_background(
        self, only_class: int | None = None, overlap: float = BACKGROUND_IOU
    ) -> Flags:
        """The same, as far as the labels go. Of random windows, few others are objects."""
        other = only_class is not None and self.class_id != only_class
        return ((self.overlap < overlap) | other) & ~self.ignored


def on_negatives(xyxy: Floats, scene: Scene) -> Flags:
    """Which boxes are about the same as one that is known to hold no object."""
    return boxes.nearest(xyxy, scene.negatives)[0] > LEAST_IOU


def _centred_on_objects(xyxy: Floats, scene: Scene) -> Flags:
    """Which boxes have their centre well inside a labelled object, where no other has its own."""
    cores = rects.bounds(scene.rects)
    cores = boxes.around(boxes.centres(cores), _CORE_SHARE * boxes.sides(cores))
    return boxes.nearest(boxes.around(boxes.centres(xyxy), np.ones(2)), cores)[0] > 0


def random_windows(
    scenes: Sequence[Scene],
    shape: WindowShape,
    min_size: float,
    count: int,
    rng: np.random.Generator,
) -> Regions:
    """Boxes spread over positions and sizes as a scan's are, ordered by scene."""
    sides = np.array([scene.pixels.size for scene in scenes], np.float64)
    areas = sides.prod(axis=1)
    picture = np.sort(rng.choice(len(scenes), count, p=areas / areas.sum()))
    largest = np.maximum(min_size, np.sqrt(areas[picture]))
    sizes = min_size / np.sqrt(rng.uniform((min_size / largest) ** 2, 1))
    centres = rng.random((count, 2)) * sides[picture]
    return Regions([scene.pixels for scene in scenes], picture, shape.rects(centres, sizes))


def scan(
    recipe: Recipe, cascade: Cascade, scenes: Sequence[Scene], min_size: float, most: int
) -> tuple[Regions, Array, Bytes]:
    """The cascade's best windows in each scene, ordered by scene, with their scores and samples."""
    cascades = [cascade.to_record(recipe.row_step)]
    search = _core.CandidateSearch(
        {"coder": recipe.coder, "cascades": cascades, "overlap": CANDIDATE_OVERLAP}
    )

    def best(scene: Scene) -> tuple[Floats, Array, Bytes]:
        return search.run(scene.pixels, min_size, most + _WINDOWS_PER_OBJECT * len(scene.rects))

    columns = 5 if cascade.turn else 4
    found, scores, samples = zip(*parallel_map(best, scenes), strict=True)
    regions = Regions.grouped(
        [scene.pixels for scene in scenes], [own[:, :columns] for own in found]
    )
    return regions, np.concatenate(scores), np.concatenate(samples)

"""How much two detections may overlap: a little more than the labelled objects do."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dotboost.arrays import Floats
from dotboost.detector.train.mining import CANDIDATE_OVERLAP
from dotboost.detector.train.parts import ClassOverlap, DetectorParts, Overlap, Stage
from dotboost.detector.train.scenes import Scene
from dotboost.geometry import rects
from dotboost.geometry.overlaps import greatest, overlapping

# Detections may always overlap this much, and never more than that.
_LEAST, _MOST = Overlap(0.35, 0.7), Overlap(0.92, 1.1)
# What is added to the labels' own overlap, for the error of a detected box.
_MARGIN = Overlap(0.1, 0.15)
# The share of the objects whose overlap is allowed. The rest may be slips of the labeller.
_ALLOWED = 0.99
# An IoU above this lets many duplicates through, so at least this share of the objects, and this
# many of them, must show it.
_HIGH_IOU, _HIGH_SHARE, _HIGH_COUNT = 0.5, 0.03, 6
# Two boxes of one class that overlap more than this are one object, labelled twice.
_DUPLICATE_IOU = 0.95
# Two classes are stacked, as a rider on a bicycle, if this share of the rarer one's objects, and at
# least two, overlap the other by more than this IoU or lie almost wholly within it.
_STACKED_SHARE, _STACKED = 0.1, Overlap(0.5, 0.9)


def allowed_overlaps(scenes: Sequence[Scene]) -> tuple[Overlap, tuple[ClassOverlap, ...]]:
    """The limit for any two objects, and higher ones for pairs of classes that are stacked."""
    scenes = [scene for scene in scenes if len(scene.rects)]
    if not scenes:
        return _LEAST, ()
    class_id = np.concatenate([scene.class_id for scene in scenes])
    starts = np.cumsum([0] + [len(scene.rects) for scene in scenes])
    parts = []
    for scene, start in zip(scenes, starts, strict=False):
        pairs = overlapping(rects.shapes(scene.rects), rects.shapes(scene.rects))
        parts.append((pairs.first + start, pairs.second + start, pairs.iou, pairs.share_inside))
    first, second, iou, inside = map(np.concatenate, zip(*parts, strict=True))
    classes = np.sort(np.column_stack([class_id[first], class_id[second]]), axis=1)
    mixed = classes[:, 0] != classes[:, 1]
    ordinary = mixed | (iou < _DUPLICATE_IOU)

    counts, stacked = np.bincount(class_id), {}
    close = mixed & ((iou > _STACKED.iou) | (inside > _STACKED.containment))
    for pair in np.unique(classes[close], axis=0):
        own = (classes == pair).all(axis=1)
        couples = np.unique(np.minimum(first, second)[own & close])
        if len(couples) >= max(2, _STACKED_SHARE * counts[pair].min()):
            stacked[int(pair[0]), int(pair[1])] = _limit(iou[own], inside[own])
            ordinary &= ~own
    base = _limit(
        *(greatest(first[ordinary], own[ordinary], len(class_id)) for own in (iou, inside))
    )
    return base, tuple(ClassOverlap(pair, widest([base, own])) for pair, own in stacked.items())


def nearly_coincide(scenes: Sequence[Scene]) -> bool:
    """Whether the objects of two classes are often stacked, with nearly one box."""
    stacked = allowed_overlaps(scenes)[1]
    return any(pair.overlap.iou > _STACKED.iou + _MARGIN.iou for pair in stacked)


def without_high_overlap(parts: DetectorParts) -> DetectorParts:
    """The detector with no more than an ordinary IoU, except between classes that are stacked."""
    if not parts.stages or parts.stages[-1].overlap.iou <= _HIGH_IOU:
        return parts

    def narrowed(stage: Stage) -> Stage:
        return replace(stage, overlap=replace(stage.overlap, iou=min(stage.overlap.iou, _HIGH_IOU)))

    if parts.stages[-1].class_overlaps:
        # Until a stage has named them, stacked objects must stay apart.
        stages = [narrowed(stage) if stage.class_overlaps else stage for stage in parts.stages]
        return replace(parts, stages=stages)
    return replace(parts, stages=list(map(narrowed, parts.stages)), overlap=CANDIDATE_OVERLAP)


def with_nesting(parts: DetectorParts) -> DetectorParts:
    """The detector that keeps a box which lies inside another."""
    if not parts.stages or parts.stages[-1].overlap.containment > 1:
        return parts
    stages = [replace(stage, overlap=Overlap(stage.overlap.iou)) for stage in parts.stages]
    return replace(parts, stages=stages)


def widest(overlaps: Sequence[Overlap]) -> Overlap:
    return Overlap(max(own.iou for own in overlaps), max(own.containment for own in overlaps))


def _limit(ious: Floats, containments: Floats) -> Overlap:
    iou, containment = (float(np.quantile(own, _ALLOWED)) for own in (ious, containments))
    witnesses = min(len(ious), max(_HIGH_COUNT, round(_HIGH_SHARE * len(ious))))
    iou = min(iou, max(_HIGH_IOU, np.sort(ious)[-witnesses]))
    return Overlap(
        float(np.clip(iou + _MARGIN.iou, _LEAST.iou, _MOST.iou)),
        float(np.clip(containment + _MARGIN.containment, _LEAST.containment, _MOST.containment)),
    )

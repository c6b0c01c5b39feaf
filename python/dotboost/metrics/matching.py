"""Which detections are right, by COCO's rules."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from dotboost.arrays import Flags, Floats, Indices
from dotboost.data.sample import EVERY_CLASS, Label, Sample
from dotboost.geometry import boxes, turned_boxes
from dotboost.geometry.overlaps import Pairs, greatest, overlapping
from dotboost.model.detections import Detections

FALSE_ALARM = -1
IGNORED = -2
# COCO's least overlaps. The first holds wherever none is named.
IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
LEAST_IOU = float(IOU_THRESHOLDS[0])
# A detection lies on a box that is known to be empty if this share of its area does.
_SHARE_ON_NEGATIVE = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Matching:
    """One image's detections, best first, its objects, and how they pair up.

    Boxes are (n, 4), or (n, 4, 2) corners if the detections are oriented.
    """

    sample: Sample
    found: Floats
    found_class: Indices
    confidence: Floats
    truth: Floats
    true_class: Indices
    # Each detection and object that overlap, whatever their classes.
    pairs: Pairs
    # For each of `IOU_THRESHOLDS` and each detection: its object's index, FALSE_ALARM or IGNORED.
    outcome: Indices

    def missed(self, threshold: float) -> Flags:
        """For each object, whether no detection of at least this confidence is paired with it."""
        return ~np.isin(np.arange(len(self.truth)), self.outcome[0, self.confidence >= threshold])


def match(found: Floats, truth: Floats, ignore: Floats, overlaps: Floats) -> Indices:
    """For each least overlap and each detection: its object's index, FALSE_ALARM or IGNORED.

    Detections come best first, and each takes the free object that it overlaps most. One that
    gets none is ignored if that much of it lies in an ignored box. All three sets are (n, 4)
    boxes, or all are (n, 4, 2) corners.
    """
    cover = _cover(overlapping(found, ignore), len(found))
    return _outcomes(overlapping(found, truth), cover, overlaps)


def match_image(sample: Sample, detections: Detections, classes: Collection[int]) -> Matching:
    """Pair the detections and objects of these classes, each within its class."""
    order = np.argsort(-detections.confidence, kind="stable")
    order = order[np.isin(detections.class_id[order], list(classes))]
    corners = detections.corners
    oriented = corners is not None
    found = (detections.xyxy if corners is None else corners)[order]
    found_class = detections.class_id[order]

    objects = [label for label in sample.objects if label.class_id in classes]
    truth, true_class = _boxes_and_classes(objects, oriented)
    pairs = overlapping(found, truth)
    same_class = found_class[pairs.first] == true_class[pairs.second]

    ignored = [label for label in sample.labels if label.ignored]
    ignore, ignored_class = _boxes_and_classes(ignored, oriented)
    covers = overlapping(found, ignore)
    region_class = ignored_class[covers.second]
    applies = (region_class == EVERY_CLASS) | (region_class == found_class[covers.first])
    cover = _cover(covers.where(applies), len(found))
    cover[_unverifiable(sample, found, found_class)] = 1

    outcome = _outcomes(pairs.where(same_class), cover, IOU_THRESHOLDS)
    confidence = detections.confidence[order]
    return Matching(sample, found, found_class, confidence, truth, true_class, pairs, outcome)


def assign(pairs: Pairs, count: int, overlaps: Floats) -> Indices:
    """For each least overlap and each of `count` detections: its object's index, or FALSE_ALARM."""
    pairs = pairs.where(pairs.iou >= overlaps.min())
    # Of objects that overlap it equally a detection takes the last, as in pycocotools.
    pairs = pairs.where(np.lexsort((-pairs.second, -pairs.iou, pairs.first)))
    outcome = np.full((len(overlaps), count), FALSE_ALARM)
    for level, least in zip(outcome, overlaps, strict=True):
        enough = pairs.where(pairs.iou >= least)
        taken = set()
        for detection, label in zip(enough.first.tolist(), enough.second.tolist(), strict=True):
            if label not in taken and level[detection] == FALSE_ALARM:
                level[detection] = label
                taken.add(label)
    return outcome


def _outcomes(pairs: Pairs, cover: Floats, overlaps: Floats) -> Indices:
    outcome = assign(pairs, len(cover), overlaps)
    return np.where((outcome == FALSE_ALARM) & (cover >= overlaps[:, None]), IGNORED, outcome)


def _cover(pairs: Pairs, count: int) -> Floats:
    """For each detection, the greatest share of it that lies in one of the other boxes."""
    return greatest(pairs.first, pairs.share_inside, count)


def _unverifiable(sample: Sample, found: Floats, found_class: Indices) -> Flags:
    """Which detections may be of objects that nobody has labelled."""
    unlabelled = np.isin(found_class, list(sample.unlabelled_classes)) | (not sample.complete)
    negatives = boxes.corners(sample.negatives) if found.ndim == 3 else sample.negatives
    return unlabelled & (_cover(overlapping(found, negatives), len(found)) < _SHARE_ON_NEGATIVE)


def _boxes_and_classes(labels: Sequence[Label], oriented: bool) -> tuple[Floats, Indices]:
    class_id = np.array([label.class_id for label in labels], np.int64)
    if oriented:
        corners = [turned_boxes.enclosing(label.outline, label.box) for label in labels]
        return np.reshape(corners, (-1, 4, 2)), class_id
    return boxes.as_boxes([label.box for label in labels], "boxes"), class_id

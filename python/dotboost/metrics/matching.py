"""Which detections are right, by COCO's rules."""

import numpy as np

from dotboost.arrays import Floats, Indices
from dotboost.data.sample import EVERY_CLASS, Sample
from dotboost.geometry import boxes
from dotboost.model.detections import Detections

FALSE_ALARM = -1
IGNORED = -2


def match(found: Floats, truth: Floats, ignore: Floats, overlaps: Floats) -> Indices:
    """For each least overlap and each detection: its object's index, FALSE_ALARM or IGNORED.

    Detections come best first, and each takes the free object that it overlaps most. One that
    gets none is ignored if that much of it lies in an ignored box.
    """
    found, truth, ignore = (part.astype(np.float64) for part in (found, truth, ignore))
    cover, _ = boxes.nearest(found, ignore, boxes.share_inside)
    outcome = np.where(cover >= overlaps[:, None], IGNORED, FALSE_ALARM)

    pairs: list[tuple[int, float, int]] = []
    for rows, columns in boxes.neighbours(found, truth):
        ious = boxes.iou(found[rows, None], truth[columns])
        near = np.nonzero(ious >= overlaps.min())
        pairs += zip(
            rows[near[0]].tolist(), ious[near].tolist(), columns[near[1]].tolist(), strict=True
        )
    pairs.sort(key=lambda pair: (pair[0], -pair[1], -pair[2]))
    for level, least in zip(outcome, overlaps.tolist(), strict=True):
        taken = set()
        for row, overlap, column in pairs:
            if overlap >= least and column not in taken and level[row] < 0:
                level[row] = column
                taken.add(column)
    return outcome


def match_class(
    sample: Sample, found: Detections, class_id: int, overlaps: Floats
) -> tuple[Floats, Indices, Indices]:
    """One class's objects, the positions of its detections, best first, and their outcomes."""
    labels = [label for label in sample.labels if label.class_id in (class_id, EVERY_CLASS)]
    truth = boxes.as_boxes([label.box for label in labels if not label.ignored], "boxes")
    ignore = boxes.as_boxes([label.box for label in labels if label.ignored], "boxes")
    own = np.flatnonzero(found.class_id == class_id)
    own = own[np.argsort(-found.confidence[own], kind="stable")]
    return truth, own, match(found.xyxy[own], truth, ignore, overlaps)

"""Labels that a model disagrees with."""

from typing import Literal, NamedTuple

from dotboost.arrays import Floats, Indices
from dotboost.data.sample import Sample
from dotboost.geometry import boxes
from dotboost.labelling.suggestions import unanswered
from dotboost.model.detections import Detections

# The confidence from which the model contradicts a label, and below which it sees nothing.
_SURE, _UNSEEN = 0.7, 0.1
# A detection is of a label's object from the first IoU, and agrees with its box from the second.
_NEAR_IOU, _AGREEING_IOU = 0.25, 0.55

Kind = Literal["no object", "other class", "other box", "no label"]


class Doubt(NamedTuple):
    kind: Kind
    # The label's box; or the detection's, where there is no label.
    box: Floats
    # From 0 to 1.
    strength: float
    # The class that the model sees there.
    class_id: int


def find_doubts(found: Detections, sample: Sample, known_classes: Indices) -> list[Doubt]:
    """Where labels and a model of these classes disagree. Only a finished image can lack one."""
    doubts = []
    visible = found[found.confidence >= _UNSEEN]
    overlaps, nearest = boxes.nearest(sample.xyxy, visible.xyxy)
    for label, overlap, row in zip(sample.objects, overlaps, nearest, strict=True):
        if label.class_id not in known_classes:
            continue
        if overlap < _NEAR_IOU:
            doubts.append(Doubt("no object", label.box, 1 - _UNSEEN, label.class_id))
            continue
        confidence, class_id = float(visible.confidence[row]), int(visible.class_id[row])
        if confidence >= _SURE and (overlap < _AGREEING_IOU or class_id != label.class_id):
            kind: Kind = "other box" if overlap < _AGREEING_IOU else "other class"
            doubts.append(Doubt(kind, label.box, confidence, class_id))
    if sample.complete:
        extra = unanswered(found[found.confidence >= _SURE], sample)
        doubts += [
            Doubt("no label", box, float(confidence), int(class_id))
            for box, confidence, class_id in zip(
                extra.xyxy, extra.confidence, extra.class_id, strict=True
            )
            if class_id not in sample.unlabelled_classes
        ]
    return doubts

"""Which detections to suggest in an image, and how much their answers would teach."""

import numpy as np

from dotboost.arrays import Floats
from dotboost.data.sample import Sample
from dotboost.geometry import boxes
from dotboost.model.detections import Detections

# A detection that overlaps a label by this IoU is of that object. Touching objects stay below it.
_LABELLED_IOU = 0.4
# A retrained model moves its boxes a little. By this IoU, it is the one that was rejected.
_REJECTED_IOU = 0.5
# The share of a detection that an ignored box must hold to hide it, as in COCO's scoring.
_IGNORED_SHARE = 0.5


def unanswered(found: Detections, sample: Sample) -> Detections:
    """The detections that are not labelled, ignored or rejected already."""
    return found[
        (boxes.nearest(found.xyxy, sample.xyxy)[0] < _LABELLED_IOU)
        & (boxes.nearest(found.xyxy, sample.negatives)[0] < _REJECTED_IOU)
        & (boxes.nearest(found.xyxy, sample.ignore, boxes.share_inside)[0] < _IGNORED_SHARE)
    ]


def uncertainty(found: Detections, sample: Sample, share_with_objects: float) -> float:
    """What labelling an image would tell the model, in bits.

    This is the entropy of its suggestions. An image in which nothing is found has none, though it
    may hold an object that the model is blind to. So it gets up to one bit more, as far as images
    of this folder tend to hold objects.
    """
    chances = unanswered(found, sample).confidence
    nothing_found = 0.0 if sample.objects else float(np.prod(1 - chances))
    return float(_entropy(chances).sum()) + nothing_found * share_with_objects


def _entropy(chances: Floats) -> Floats:
    both = np.stack([chances, 1 - chances]).clip(1e-9, 1)
    return -(both * np.log2(both)).sum(axis=0)

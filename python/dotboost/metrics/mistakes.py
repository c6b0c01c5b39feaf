"""The worst misses and the strongest false alarms."""

from collections.abc import Sequence
from heapq import nlargest, nsmallest
from typing import NamedTuple

import numpy as np

from dotboost.arrays import Floats
from dotboost.data.sample import Sample
from dotboost.metrics.matching import FALSE_ALARM, match_class
from dotboost.model.detections import Detections

_MOST = 36
# Training learns to doubt an object that has no label, so it may be a very faint alarm.
_FAINTEST = 0.001


class Mistake(NamedTuple):
    sample: Sample
    xyxy: Floats
    class_name: str
    # For a miss, that of the detection that found it under the threshold, or else 0.
    confidence: float


def worst_mistakes(
    samples: Sequence[Sample],
    found: Sequence[Detections],
    classes: dict[int, str],
    threshold: float,
) -> tuple[list[Mistake], list[Mistake]]:
    """The misses, least nearly found first; and the false alarms, strongest first."""
    misses, alarms = [], []
    for sample, detections in zip(samples, found, strict=True):
        for class_id, name in classes.items():
            truth, own, (outcome,) = match_class(sample, detections, class_id, np.array([0.5]))
            confidence = np.zeros(len(truth))
            confidence[outcome[outcome >= 0]] = detections.confidence[own[outcome >= 0]]
            misses += [
                Mistake(sample, box, name, c)
                for box, c in zip(truth, confidence.tolist(), strict=True)
                if c < threshold
            ]
            false = own[(outcome == FALSE_ALARM) & (detections.confidence[own] >= _FAINTEST)]
            alarms += [
                Mistake(sample, detections.xyxy[at], name, float(detections.confidence[at]))
                for at in false[:_MOST]
            ]
    return nsmallest(_MOST, misses, lambda one: one.confidence), nlargest(
        _MOST, alarms, lambda one: one.confidence
    )

"""The worst misses and the strongest false alarms."""

from collections.abc import Iterable, Iterator, Mapping
from heapq import nlargest, nsmallest
from typing import NamedTuple

import numpy as np

from dotboost.arrays import Floats, Indices
from dotboost.data.sample import Sample
from dotboost.geometry import boxes, turned_boxes
from dotboost.metrics.matching import FALSE_ALARM, LEAST_IOU, Matching

# Of each kind: six rows in the report.
_MOST = 36
# The least confidence of a false alarm that is listed. Training learns to doubt an object that has
# no label, so its detection may be very faint.
_FAINTEST = 0.001
# A detection of the wrong class counts as half as near as the same one of the right class.
_WRONG_CLASS_WEIGHT = 0.5


class Counterpart(NamedTuple):
    """The detection that came nearest to a missed object, or the object nearest a false alarm."""

    corners: Floats
    class_name: str
    iou: float


class Mistake(NamedTuple):
    """A missed object or a false alarm.

    Attributes:
        confidence: The false alarm's own. For a miss that of its counterpart, or else 0.
        corners: The box as it was scored, upright or turned, as (4, 2).
    """

    sample: Sample
    xyxy: Floats
    class_name: str
    confidence: float
    corners: Floats
    counterpart: Counterpart | None


def worst_misses(
    matchings: Iterable[Matching], classes: Mapping[int, str], threshold: float
) -> list[Mistake]:
    """The missed objects that no detection came near, then those that were more nearly found.

    A detection's nearness is the share of the threshold that its confidence reached, times the
    share of the least IoU that its box reached. Of misses that tie, the largest comes first.
    """
    ranked = (one for matching in matchings for one in _misses(matching, classes, threshold))
    return [miss for _, miss in nsmallest(_MOST, ranked, lambda one: one[0])]


def strongest_false_alarms(
    matchings: Iterable[Matching], classes: Mapping[int, str]
) -> list[Mistake]:
    """The most confident detections that are of no labelled object, under the threshold too."""
    alarms = (one for matching in matchings for one in _false_alarms(matching, classes))
    return nlargest(_MOST, alarms, lambda one: one.confidence)


def _misses(
    matching: Matching, classes: Mapping[int, str], threshold: float
) -> Iterator[tuple[tuple[float, float], Mistake]]:
    """One image's worst misses, each after the key that ranks it."""
    owner = matching.outcome[0, matching.pairs.first]
    # A detection that found a neighbour says nothing of this object.
    pairs = matching.pairs.where((owner < 0) | (owner == matching.pairs.second))
    confidence = matching.confidence[pairs.first]
    same_class = matching.found_class[pairs.first] == matching.true_class[pairs.second]
    nearness = (
        (np.clip(confidence / threshold, 0, 1) if threshold else 1)
        * np.minimum(pairs.iou / LEAST_IOU, 1)
        * np.where(same_class, 1, _WRONG_CLASS_WEIGHT)
    )
    nearest = _best_pair(pairs.second, nearness, len(matching.truth))
    nearness = np.append(nearness, 0)[nearest]
    area = turned_boxes.areas(_corners(matching.truth))
    order = np.lexsort((-area, nearness))
    for index in order[matching.missed(threshold)[order]][:_MOST]:
        counterpart, its_confidence = None, 0.0
        if (pair := nearest[index]) >= 0:
            detection, its_confidence = pairs.first[pair], float(confidence[pair])
            corners, name = matching.found[detection], classes[matching.found_class[detection]]
            counterpart = Counterpart(_corners(corners[None])[0], name, float(pairs.iou[pair]))
        corners, name = _corners(matching.truth[[index]])[0], classes[matching.true_class[index]]
        xyxy = turned_boxes.bounds(corners)
        miss = Mistake(matching.sample, xyxy, name, its_confidence, corners, counterpart)
        yield (nearness[index], -area[index]), miss


def _false_alarms(matching: Matching, classes: Mapping[int, str]) -> Iterator[Mistake]:
    """One image's strongest false alarms."""
    pairs = matching.pairs
    nearest = _best_pair(pairs.first, pairs.iou, len(matching.found))
    false = (matching.outcome[0] == FALSE_ALARM) & (matching.confidence >= _FAINTEST)
    for index in np.flatnonzero(false)[:_MOST]:
        counterpart = None
        if (pair := nearest[index]) >= 0:
            label = pairs.second[pair]
            corners, name = (
                _corners(matching.truth[[label]])[0],
                classes[matching.true_class[label]],
            )
            counterpart = Counterpart(corners, name, float(pairs.iou[pair]))
        corners, name = _corners(matching.found[[index]])[0], classes[matching.found_class[index]]
        xyxy, confidence = turned_boxes.bounds(corners), float(matching.confidence[index])
        yield Mistake(matching.sample, xyxy, name, confidence, corners, counterpart)


def _best_pair(index: Indices, merit: Floats, count: int) -> Indices:
    """For each of `count` boxes, the position of the best pair that it is in, or -1."""
    order = np.argsort(-merit, kind="stable")
    present, first = np.unique(index[order], return_index=True)
    best = np.full(count, -1)
    best[present] = order[first]
    return best


def _corners(shapes: Floats) -> Floats:
    return shapes if shapes.ndim == 3 else boxes.corners(shapes)

"""The confusion matrix: what each class of object was found as."""

from collections.abc import Iterable, Sequence

import numpy as np

from dotboost.arrays import Indices
from dotboost.metrics.matching import FALSE_ALARM, IOU_THRESHOLDS, Matching, assign


def confusion_matrix(
    matchings: Iterable[Matching], classes: Sequence[int], threshold: float
) -> Indices:
    """Counts with a row for each true class and a column for each found one, then one for none.

    Detections are first paired within their class, so the diagonal agrees with the recall. Those
    left over are then paired with the objects left over, whatever their classes.
    """
    none = len(classes)
    position = np.zeros(max(classes) + 1, np.int64)
    position[list(classes)] = np.arange(none)
    counts = np.zeros((none + 1, none + 1), np.int64)
    for matching in matchings:
        pairs, paired = matching.pairs, matching.outcome[0]
        reported = matching.confidence >= threshold
        spare = (reported & (paired < 0))[pairs.first] & matching.missed(threshold)[pairs.second]
        (mistaken,) = assign(pairs.where(spare), len(paired), IOU_THRESHOLDS[:1])
        paired = np.where(mistaken >= 0, mistaken, paired)[reported]
        columns = position[matching.found_class[reported]]

        found_as = np.full(len(matching.truth), none)
        found_as[paired[paired >= 0]] = columns[paired >= 0]
        np.add.at(counts, (position[matching.true_class], found_as), 1)
        np.add.at(counts[none], columns[paired == FALSE_ALARM], 1)
    return counts

"""A model's figures on a data set, overall and by class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from dotboost.arrays import Floats, Indices
from dotboost.data.sample import Sample
from dotboost.errors import DotboostError
from dotboost.metrics.confusion import confusion_matrix
from dotboost.metrics.curves import Curve
from dotboost.metrics.matching import FALSE_ALARM, IGNORED, IOU_THRESHOLDS, Matching, match_image
from dotboost.metrics.mistakes import Mistake, strongest_false_alarms, worst_misses
from dotboost.metrics.selection import Selection
from dotboost.model.detections import Detections

_AT_IOU_75 = int(np.abs(IOU_THRESHOLDS - 0.75).argmin())


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Selection):
    """A model's accuracy on labelled images.

    Shares run from 0 to 1. Where no overlap is named, a detection needs an IoU of 0.5.

    Attributes:
        ap: COCO's average precision at IoU 0.5 to 0.95, as a mean over classes.
        ap50: The same at IoU 0.5.
        ap75: The same at IoU 0.75.
        samples: The images that were scored.
        count_errors: For each of those, the detections at the threshold less the objects.
        curve: The detections of every class, ranked together.
        confusion: Counts at the threshold, by true class (rows) and found class (columns). Both
            follow `class_names`, and end with one more for "none".
        per_class: The figures of each class that has objects.
        oriented: Whether the boxes that were compared are turned ones.
        misses: The worst missed objects, worst first.
        false_alarms: The strongest false alarms, strongest first.
        seen_false_alarms: The same in the training images that were left out.
    """

    ap: float
    ap50: float
    ap75: float
    threshold: float
    samples: Sequence[Sample]
    count_errors: Indices
    curve: Curve
    class_names: Sequence[str]
    confusion: Indices
    per_class: dict[str, "Evaluation"] = field(default_factory=dict)
    oriented: bool = False
    misses: Sequence[Mistake] = ()
    false_alarms: Sequence[Mistake] = ()
    seen_false_alarms: Sequence[Mistake] = ()

    def figures(self) -> dict[str, Any]:
        """Every figure, by name, as plain data."""
        precision, recall, f1 = self.curve.at(self.threshold)
        best_threshold, best_f1 = self.curve.best_threshold()
        figures: dict[str, Any] = {
            "images": self.curve.images,
            "objects": self.curve.objects,
            "ap": self.ap,
            "ap50": self.ap50,
            "ap75": self.ap75,
            "threshold": self.threshold,
            "precision": precision,
            "recall": recall,
            "f1": f1,
            "best_threshold": best_threshold,
            "best_f1": best_f1,
            "count_error": float(np.abs(self.count_errors).mean()),
            "log_average_miss_rate": self.curve.log_average_miss_rate,
            "detection_rate_at_0.3": float(self.curve.detection_rate(0.3)),
            "detection_rate_at_0.4": float(self.curve.detection_rate(0.4)),
        }
        if not self.per_class:
            return figures
        return {
            **super().figures(),
            **figures,
            "per_class": {name: part.figures() for name, part in self.per_class.items()},
            "confusion": {"classes": list(self.class_names), "counts": self.confusion.tolist()},
        }

    def __repr__(self) -> str:
        precision, recall, _ = self.curve.at(self.threshold)
        return (
            f"<{self._heading()}: AP50 {self.ap50:.1%}, AP75 {self.ap75:.1%}; "
            f"precision {precision:.1%} and recall {recall:.1%} at threshold {self.threshold:.2f}>"
        )


class _Ranking(NamedTuple):
    """The detections of all images, best first, and the number of objects in each image."""

    confidence: Floats
    outcome: Indices
    image: Indices
    objects: Indices


def score(
    samples: Sequence[Sample],
    found: Sequence[Detections],
    classes: Mapping[int, str],
    threshold: float,
    windows: int = 0,
) -> Evaluation:
    """Score detections from any source, whose class ids are the samples' own.

    Detections that have `corners` are scored as turned boxes.
    """
    each = zip(samples, found, strict=True)
    matchings = [match_image(sample, detections, classes) for sample, detections in each]
    return summarise(matchings, classes, threshold, windows)


def summarise(
    matchings: Sequence[Matching], classes: Mapping[int, str], threshold: float, windows: int
) -> Evaluation:
    """The figures of images whose detections are already paired with their objects."""
    if not any(len(matching.truth) for matching in matchings):
        raise DotboostError("there are no labelled objects to evaluate on")
    samples = [matching.sample for matching in matchings]
    pooled, by_class = _rankings(matchings)
    per_class = {
        name: _evaluation(by_class[class_id], name, samples, threshold, windows)
        for class_id, name in classes.items()
        if class_id in by_class
    }
    ap, ap50, ap75 = np.mean([[p.ap, p.ap50, p.ap75] for p in per_class.values()], axis=0).tolist()
    return replace(
        _evaluation(pooled, "all", samples, threshold, windows),
        ap=ap,
        ap50=ap50,
        ap75=ap75,
        class_names=list(classes.values()),
        confusion=confusion_matrix(matchings, list(classes), threshold),
        per_class=per_class,
        oriented=matchings[0].found.ndim == 3,
        misses=worst_misses(matchings, classes, threshold),
        false_alarms=strongest_false_alarms(matchings, classes),
    )


def _rankings(matchings: Sequence[Matching]) -> tuple[_Ranking, dict[int, _Ranking]]:
    """The ranking of all classes together, and that of each class that has objects."""
    images = np.arange(len(matchings))
    confidence = np.concatenate([matching.confidence for matching in matchings])
    outcome = np.hstack([matching.outcome for matching in matchings])
    found_class = np.concatenate([matching.found_class for matching in matchings])
    found_in = np.repeat(images, [len(matching.found) for matching in matchings])
    true_class = np.concatenate([matching.true_class for matching in matchings])
    true_in = np.repeat(images, [len(matching.truth) for matching in matchings])

    def ranking(rows: Indices, objects_in: Indices) -> _Ranking:
        objects = np.bincount(objects_in, minlength=len(images))
        return _Ranking(confidence[rows], outcome[:, rows], found_in[rows], objects)

    order = np.lexsort((found_class, -confidence))
    return ranking(order, true_in), {
        class_id: ranking(order[found_class[order] == class_id], true_in[true_class == class_id])
        for class_id in np.unique(true_class).tolist()
    }


def _evaluation(
    ranking: _Ranking, name: str, samples: Sequence[Sample], threshold: float, windows: int
) -> Evaluation:
    """The figures of one ranking, taken as one class."""
    confidence, outcome, image, objects = ranking
    total = int(objects.sum())
    curves = [
        Curve(confidence[scored], level[scored] != FALSE_ALARM, total, len(samples), windows)
        for level, scored in zip(outcome, outcome != IGNORED, strict=True)
    ]
    aps = [curve.average_precision for curve in curves]
    reported = (confidence >= threshold) & (outcome[0] != IGNORED)
    right = int((outcome[0, reported] >= 0).sum())
    return Evaluation(
        ap=float(np.mean(aps)),
        ap50=aps[0],
        ap75=aps[_AT_IOU_75],
        threshold=threshold,
        samples=samples,
        count_errors=np.bincount(image[reported], minlength=len(samples)) - objects,
        curve=curves[0],
        class_names=[name],
        confusion=np.array([[right, total - right], [reported.sum() - right, 0]]),
    )

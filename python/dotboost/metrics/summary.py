"""A model's figures on a data set, overall and by class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dotboost.arrays import Floats, Indices
from dotboost.data.sample import Sample
from dotboost.errors import DotboostError
from dotboost.metrics.curves import Curve
from dotboost.metrics.matching import FALSE_ALARM, IGNORED, match_class
from dotboost.metrics.mistakes import Mistake
from dotboost.model.detections import Detections

_OVERLAPS = np.linspace(0.5, 0.95, 10)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Shares run from 0 to 1. Where no overlap is named, a detection needs an IoU of 0.5."""

    # COCO's average precision, as a mean over classes: at IoU 0.5 to 0.95, at 0.5 and at 0.75.
    ap: float
    ap50: float
    ap75: float
    threshold: float
    # For each image, the detections at the threshold less the objects. Ignored ones do not count.
    count_errors: Indices
    # Every class ranked together.
    curve: Curve
    per_class: dict[str, "Evaluation"]
    # The worst of each, which `evaluate` adds.
    misses: Sequence[Mistake] = ()
    false_alarms: Sequence[Mistake] = ()

    def figures(self) -> dict[str, Any]:
        """Every single number, by name, as plain data."""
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
        if self.per_class:
            figures["per_class"] = {name: part.figures() for name, part in self.per_class.items()}
        return figures

    def __repr__(self) -> str:
        precision, recall, _ = self.curve.at(self.threshold)
        return (
            f"<Evaluation: AP50 {self.ap50:.1%}, AP75 {self.ap75:.1%}; precision {precision:.1%} "
            f"and recall {recall:.1%} at threshold {self.threshold:.2f}>"
        )


def score(
    samples: Sequence[Sample],
    found: Sequence[Detections],
    classes: dict[int, str],
    threshold: float,
    windows: int = 0,
) -> Evaluation:
    """Score detections from any source, whose class ids are the samples' own."""
    parts, outcomes = {}, []
    for class_id, name in classes.items():
        confidence, outcome, image, objects = _outcomes(samples, found, class_id)
        if objects.any():
            parts[name] = _summary(confidence, outcome, image, objects, threshold, windows)
        outcomes.append((confidence, outcome, image, objects))
    if not parts:
        raise DotboostError("there are no labelled objects to evaluate on")
    columns: list[Any] = list(zip(*outcomes, strict=True))
    confidence, outcome, image = (np.concatenate(column, -1) for column in columns[:3])
    objects = np.sum(columns[3], axis=0)
    ap, ap50, ap75 = np.mean([[p.ap, p.ap50, p.ap75] for p in parts.values()], axis=0).tolist()
    pooled = _summary(confidence, outcome, image, objects, threshold, windows)
    return replace(pooled, ap=ap, ap50=ap50, ap75=ap75, per_class=parts)


def _outcomes(
    samples: Sequence[Sample], found: Sequence[Detections], class_id: int
) -> tuple[Floats, Indices, Indices, Indices]:
    """One class's confidences, their outcomes at each overlap, their images; objects per image."""
    confidences, outcomes, objects = [], [], []
    for sample, detections in zip(samples, found, strict=True):
        truth, own, outcome = match_class(sample, detections, class_id, _OVERLAPS)
        confidences.append(detections.confidence[own])
        outcomes.append(outcome)
        objects.append(len(truth))
    image = np.repeat(np.arange(len(samples)), [len(part) for part in confidences])
    return np.concatenate(confidences), np.hstack(outcomes), image, np.array(objects)


def _summary(
    confidence: Floats,
    outcome: Indices,
    image: Indices,
    objects: Indices,
    threshold: float,
    windows: int,
) -> Evaluation:
    order = np.argsort(-confidence, kind="stable")
    curves = []
    for level in outcome:
        scored = order[level[order] != IGNORED]
        correct = level[scored] != FALSE_ALARM
        curves.append(Curve(confidence[scored], correct, int(objects.sum()), len(objects), windows))
    aps = [curve.average_precision for curve in curves]
    counted_in = image[(confidence >= threshold) & (outcome[0] != IGNORED)]
    errors = np.bincount(counted_in, minlength=len(objects)) - objects
    return Evaluation(float(np.mean(aps)), aps[0], aps[5], threshold, errors, curves[0], {})

"""What the photos held out of training say: how far to trust a score, and how good the model is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dotboost.arrays import Flags, Floats
from dotboost.data.sample import EVERY_CLASS, Label, Sample
from dotboost.detector.estimate import Estimate
from dotboost.detector.train.parts import Calibration, DetectorParts
from dotboost.detector.train.scenes import Scene
from dotboost.geometry import boxes, rects
from dotboost.metrics.matching import FALSE_ALARM, IGNORED, LEAST_IOU, match
from dotboost.metrics.summary import score
from dotboost.model.detections import Detections
from dotboost.threads import parallel_map

# The calibration that few examples are drawn towards: slope, intercept and its weight. A network's
# score is log odds already. A cascade's is on a scale that only the data shows.
_NETWORK_PRIOR, _CASCADE_PRIOR = (0.6, -1.0, 4.0), (0.3, 0.0, 0.02)
_LOWEST_THRESHOLD = 0.2
# The standard normal quantile of a range that holds the truth eight times in ten.
_Z = 1.28
# The objects of one photo are alike, so no photo counts as more than this many independent ones.
_OBJECTS_PER_PHOTO = 8
# The deviation of AP50 from one training, and one sample of test images, to the next.
_TRAINING_DEVIATION = 0.03


class HeldOut:
    """The detections in held-out scenes, gathered over the folds."""

    def __init__(self) -> None:
        self._scenes: list[Scene] = []
        self._found: list[Detections] = []

    def add(self, parts: DetectorParts, scenes: Sequence[Scene], known: Flags) -> None:
        """Run a detector on scenes that it has not seen. `known` marks the classes that it has."""
        detector = parts.build()

        def detect(scene: Scene) -> Detections:
            xyxy, scores, class_id, turned = detector.detect_in(scene.pixels)
            found = Detections(xyxy, scores, class_id, parts.class_names, *turned or ())
            found = found[~np.isin(class_id, list(scene.unlabelled_classes))]
            return found[np.argsort(-found.confidence, kind="stable")]

        self._found += parallel_map(detect, scenes)
        for scene in scenes:
            own = known[scene.class_id]
            ignore = np.vstack([scene.ignore, rects.bounds(scene.rects[~own])])
            self._scenes.append(
                replace(scene, rects=scene.rects[own], class_id=scene.class_id[own], ignore=ignore)
            )

    def calibrated(self, parts: DetectorParts) -> tuple[DetectorParts, Estimate | None]:
        """The parts with their calibration and default threshold, and their estimated accuracy."""
        if not any(len(scene.rects) for scene in self._scenes):
            return parts, None
        outcome = np.concatenate(
            [_outcomes(*pair) for pair in zip(self._scenes, self._found, strict=True)]
        )
        scores, scored = (
            np.concatenate([found.confidence for found in self._found]),
            outcome != IGNORED,
        )
        prior = _NETWORK_PRIOR if parts.stages else _CASCADE_PRIOR
        slope, intercept = _fit_logistic(scores[scored], outcome[scored] != FALSE_ALARM, *prior)

        found = [
            replace(own, confidence=_sigmoid(slope * own.confidence + intercept))
            for own in self._found
        ]
        result = score(
            list(map(_as_sample, self._scenes)), found, dict(enumerate(parts.class_names)), 0.5
        )
        # With calibrated confidences, F1 peaks at a threshold of half its own best value.
        threshold = round(max(_LOWEST_THRESHOLD, result.curve.best_threshold()[1] / 2), 2)
        precision, recall, _ = result.curve.at(threshold)
        independent = sum(min(len(scene.rects), _OBJECTS_PER_PHOTO) for scene in self._scenes)
        estimate = Estimate(
            len(self._scenes),
            result.curve.objects,
            result.ap50,
            result.ap75,
            precision,
            recall,
            likely_range(result.ap50, independent),
        )
        return replace(
            parts, calibration=Calibration(slope, intercept), threshold=threshold
        ), estimate


def likely_range(ap: float, objects: int) -> tuple[float, float]:
    """Wilson's interval for a share of so many objects, widened for the noise of training."""
    prior = _Z**2 / objects
    middle = (ap + prior / 2) / (1 + prior)
    sampling = np.sqrt(prior * ap * (1 - ap) + prior**2 / 4) / (1 + prior)
    half = float(np.hypot(sampling, _Z * _TRAINING_DEVIATION))
    return max(0.0, middle - half), min(1.0, middle + half)


def _outcomes(scene: Scene, found: Detections) -> np.typing.NDArray[np.int64]:
    """What became of each detection, whatever its class."""
    if found.corners is None:
        return match(found.xyxy, scene.rects, scene.ignore, np.array([LEAST_IOU]))[0]
    return match(
        found.corners, rects.shapes(scene.rects), boxes.corners(scene.ignore), np.array([LEAST_IOU])
    )[0]


def _as_sample(scene: Scene) -> Sample:
    each = zip(
        rects.bounds(scene.rects), scene.class_id.tolist(), rects.shapes(scene.rects), strict=True
    )
    turned = rects.is_turned(scene.rects)
    labels = [Label(box, index, outline=[shape] if turned else None) for box, index, shape in each]
    return Sample("", labels + [Label(box, EVERY_CLASS, ignored=True) for box in scene.ignore])


def _sigmoid(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))


def _fit_logistic(
    scores: Floats, right: Flags, slope: float, intercept: float, trust: float
) -> tuple[float, float]:
    """Platt scaling, drawn towards a prior slope and intercept so that few examples are enough."""
    features = np.column_stack([scores, np.ones(len(scores))]).astype(np.float64)
    prior, stiffness = np.array([slope, intercept]), np.diag([4 * max(trust, 1), trust / 4])
    fit = prior.copy()
    for _ in range(200):
        chances = _sigmoid(features @ fit)
        gradient = np.einsum("ni,n->i", features, chances - right) + stiffness @ (fit - prior)
        curvature = np.einsum("ni,nj,n->ij", features, features, chances * (1 - chances) + 1e-3)
        # Newton's step, shortened so that it cannot overshoot from a poor start.
        step = np.linalg.solve(curvature + stiffness, gradient)
        fit -= step / max(1, np.abs(features @ step).max(initial=0) / 2)
    return max(float(fit[0]), 0.01), float(fit[1])

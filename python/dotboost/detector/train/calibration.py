"""What the photos held out of training say: how far to trust a score, and how good the model is."""

from collections.abc import Sequence

import numpy as np

from dotboost.arrays import Flags, Floats
from dotboost.data.sample import EVERY_CLASS, Label, Sample
from dotboost.detector.estimate import Estimate
from dotboost.detector.train.parts import Calibration, DetectorParts
from dotboost.detector.train.scenes import Scene
from dotboost.metrics.matching import FALSE_ALARM, IGNORED, match
from dotboost.metrics.summary import score
from dotboost.model.detections import Detections
from dotboost.threads import parallel_map

_HELD_SHARE = 0.2
_FEWEST_PHOTOS = 3


def choose_held_out(scenes: Sequence[Scene]) -> set[int]:
    """A fifth of the photos with objects and of those without, but no class's last photo."""
    if sum(len(scene.xyxy) > 0 for scene in scenes) < _FEWEST_PHOTOS:
        return set()
    photos_with = np.bincount(np.concatenate([np.unique(scene.class_id) for scene in scenes]))
    held = set()
    for with_objects in (True, False):
        group = [scene for scene in scenes if bool(len(scene.xyxy)) == with_objects]
        for scene in group[: max(with_objects, round(_HELD_SHARE * len(group)))]:
            if (photos_with[scene.class_id] > 1).all():
                photos_with[np.unique(scene.class_id)] -= 1
                held.add(scene.photo)
    return held if any(len(scene.xyxy) for scene in scenes if scene.photo in held) else set()


def calibrate(parts: DetectorParts, scenes: Sequence[Scene]) -> tuple[Calibration, float, Estimate]:
    """The calibration, the default threshold and the accuracy that these scenes give."""
    detector = parts.build()
    found = list(parallel_map(lambda s: detector.detect_in(s.pixels)[:3], scenes))
    outcomes = []
    for scene, (xyxy, scores, _) in zip(scenes, found, strict=True):
        order = np.argsort(-scores, kind="stable")
        outcomes.append(
            match(xyxy[order], scene.xyxy, scene.ignore, np.array([0.5]))[0, order.argsort()]
        )
    outcome, scores = np.concatenate(outcomes), np.concatenate([scores for _, scores, _ in found])
    scored = outcome != IGNORED
    # A network's score is log odds already. A cascade's is on a scale that only the data shows.
    prior = (0.6, -1.0, 4.0) if parts.stages else (0.3, 0.0, 0.02)
    slope, intercept = _fit_logistic(scores[scored], outcome[scored] != FALSE_ALARM, *prior)

    detections = [
        Detections(xyxy, _sigmoid(slope * scores + intercept), class_id)
        for xyxy, scores, class_id in found
    ]
    names = {index: str(index) for index in range(len(parts.class_names))}
    result = score([_as_sample(scene) for scene in scenes], detections, names, 0.5)
    # With calibrated confidences, F1 peaks at a threshold of half its own best value.
    threshold = round(max(0.2, result.curve.best_threshold()[1] / 2), 2)
    precision, recall, _ = result.curve.at(threshold)
    estimate = Estimate(
        len(scenes), result.curve.objects, result.ap50, result.ap75, precision, recall
    )
    return Calibration(slope, intercept), threshold, estimate


def _as_sample(scene: Scene) -> Sample:
    labels = [Label(box, int(index)) for box, index in zip(scene.xyxy, scene.class_id, strict=True)]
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

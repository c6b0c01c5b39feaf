"""What the photos held out of training say: how far to trust a score, and how good the model is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dotboost.arrays import Flags, Floats, Indices
from dotboost.data.sample import EVERY_CLASS, Label, Sample
from dotboost.detector.estimate import Estimate
from dotboost.detector.train.calibration import fit_calibration
from dotboost.detector.train.forecast import USUAL_AP50, USUAL_AP75, HeldOutSample
from dotboost.detector.train.mining import RECOVERABLE_IOU
from dotboost.detector.train.parts import Calibration, DetectorParts
from dotboost.detector.train.plan import Trial
from dotboost.detector.train.scenes import Scene, detect_in, found_rects
from dotboost.detector.train.suppression import with_nesting, without_high_overlap
from dotboost.geometry import boxes, rects
from dotboost.metrics.matching import FALSE_ALARM, IGNORED, LEAST_IOU, match
from dotboost.metrics.summary import Evaluation, score
from dotboost.model.detections import Detections
from dotboost.threads import parallel_map

_LOWEST_THRESHOLD = 0.2
# The fewest photos on which a detector's fit to its own training data is measured.
_FEWEST_SEEN = 30
# A detection that overlaps an object this much shows how boxes err, even if it does not count.
_NEAR_IOU = 0.35
# The objects of one photo are alike, so no photo counts as more than this many independent ones.
_OBJECTS_PER_PHOTO = 8
# A looser suppression lets more duplicates and parts through on new photos, and takes longer. It
# must gain this much AP50. A high overlap must also gain more than this many objects would.
_LEAST_GAIN, _CHANCE_OBJECTS = 0.003, 1.5


@dataclass(frozen=True, eq=False)
class Fold:
    """A detector, and scenes that it has not seen."""

    parts: DetectorParts
    scenes: list[Scene]

    @classmethod
    def of(cls, parts: DetectorParts, scenes: Sequence[Scene], known: Flags) -> "Fold":
        """`known` marks the classes that it was trained on. Objects of the others are ignored."""

        def scored(scene: Scene) -> Scene:
            own = known[scene.class_id]
            ignore = np.vstack([scene.ignore, rects.bounds(scene.rects[~own])])
            return replace(
                scene, rects=scene.rects[own], class_id=scene.class_id[own], ignore=ignore
            )

        return cls(parts, list(map(scored, scenes)))

    @cached_property
    def raw_detections(self) -> list[Detections]:
        """What it finds in each scene, best first, with scores in place of confidences."""
        return self.detections(None)

    def detections(self, calibration: Calibration | None) -> list[Detections]:
        """The same with confidences, if a calibration is given."""
        detector = replace(self.parts, calibration=calibration or Calibration()).build()

        def detect(scene: Scene) -> Detections:
            found = detect_in(detector, scene, calibration is not None)
            found = found[~np.isin(found.class_id, list(scene.unlabelled_classes))]
            return found[np.argsort(-found.confidence, kind="stable")]

        return list(parallel_map(detect, self.scenes))


def _precisions(folds: Sequence[Fold]) -> tuple[float, float]:
    """AP50 and AP75, before any calibration. With no object to miss, they are 1."""
    if not any(len(scene.rects) for fold in folds for scene in fold.scenes):
        return 1.0, 1.0
    result = _scored(folds, [own for fold in folds for own in fold.raw_detections])
    return result.ap50, result.ap75


def trial_of(fold: Fold, learned: Sequence[Scene]) -> Trial:
    """How a fold's detector does on its held-out scenes, and on as many that it learned from."""
    labelled = [scene for scene in learned if len(scene.rects)]
    seen = Fold(fold.parts, labelled[: max(_FEWEST_SEEN, len(fold.scenes))])
    return Trial(sum(_precisions([fold])) / 2, _precisions([seen])[0], _cascade_recall(fold))


def _cascade_recall(fold: Fold) -> float:
    """The share of the objects that have a candidate near enough for the verifier to move it."""
    found = replace(fold, parts=replace(fold.parts, stages=[])).raw_detections
    each = zip(fold.scenes, found, strict=True)
    near = [
        rects.nearest(scene.rects, found_rects(own))[0] >= RECOVERABLE_IOU for scene, own in each
    ]
    return float(np.concatenate(near).sum() / max(1, sum(map(len, near))))


def with_best_suppression(
    parts: DetectorParts, folds: list[Fold]
) -> tuple[DetectorParts, list[Fold]]:
    """Changes the overlaps that the labels suggest, as the held-out AP50 advises.

    AP75 would reward duplicates, each of which is one more chance of a tight box.
    """
    objects = sum(len(scene.rects) for fold in folds for scene in fold.scenes)
    affordable = max(_LEAST_GAIN, _CHANCE_OBJECTS / max(1, objects))
    changes = (without_high_overlap, -affordable), (with_nesting, _LEAST_GAIN)
    for change, least_gain in changes if objects else ():
        if (changed := change(parts)) is not parts:
            others = [replace(fold, parts=change(fold.parts)) for fold in folds]
            if _precisions(others)[0] - _precisions(folds)[0] >= least_gain:
                parts, folds = changed, others
    return parts, folds


def calibrated(
    parts: DetectorParts, folds: Sequence[Fold], sizes: Floats, distinct: float
) -> tuple[DetectorParts, Estimate | None]:
    """The parts with their calibration and default threshold, and their estimated accuracy.

    `sizes` are those of the training objects, and `distinct` is as in `Folds`.
    """
    scenes = [scene for fold in folds for scene in fold.scenes]
    if not any(len(scene.rects) for scene in scenes):
        return parts, None
    raw = [found for fold in folds for found in fold.raw_detections]
    *columns, pairs = zip(*map(_compared, scenes, raw), strict=True)
    scores, sides, outcome = map(np.concatenate, columns)
    scored = outcome != IGNORED
    calibration = fit_calibration(
        scores[scored],
        sides[scored],
        outcome[scored] != FALSE_ALARM,
        pairs,
        sizes,
        bool(parts.stages),
    )
    result = _scored(folds, [own for fold in folds for own in fold.detections(calibration)])
    # With calibrated confidences, F1 peaks at a threshold of half its own best value.
    threshold = round(max(_LOWEST_THRESHOLD, result.curve.best_threshold()[1] / 2), 2)
    precision, recall, _ = result.curve.at(threshold)
    independent = sum(min(len(scene.rects), _OBJECTS_PER_PHOTO) for scene in scenes)
    counts = len(scenes), independent, len(sizes) / len(parts.class_names)
    sample = HeldOutSample(len(folds), *(distinct * count for count in counts))
    ap50, ap75 = sample.expected(result.ap50, USUAL_AP50), sample.expected(result.ap75, USUAL_AP75)
    likely = sample.likely_range(ap50)
    estimate = Estimate(len(scenes), result.curve.objects, ap50, ap75, precision, recall, likely)
    return replace(parts, calibration=calibration, threshold=threshold), estimate


def _scored(folds: Sequence[Fold], found: list[Detections]) -> Evaluation:
    samples = [_as_sample(scene) for fold in folds for scene in fold.scenes]
    return score(samples, found, dict(enumerate(folds[0].parts.class_names)), 0.5)


def _compared(
    scene: Scene, found: Detections
) -> tuple[Floats, Floats, Indices, tuple[Floats, Floats]]:
    """Each detection's score, sides and outcome, whatever its class; then the sides of those that
    lie on an object, and of those objects."""
    own = found_rects(found)
    ignore = scene.ignore if found.corners is None else boxes.corners(scene.ignore)
    overlaps = np.array([LEAST_IOU, _NEAR_IOU])
    outcome, near = match(rects.shapes(own), rects.shapes(scene.rects), ignore, overlaps)
    sides = np.maximum(rects.parts(own)[1], 1)
    # The border, and not the detector, sets the sides of a box that it cuts.
    whole = (
        (near >= 0)
        & (found.xyxy[:, :2] > 0).all(axis=1)
        & (found.xyxy[:, 2:] < scene.pixels.size).all(axis=1)
    )
    true = rects.relative(scene.rects[near[whole]], own[whole])
    return found.confidence, sides, outcome, (sides[whole], np.maximum(rects.parts(true)[1], 1))


def _as_sample(scene: Scene) -> Sample:
    each = zip(
        rects.bounds(scene.rects), scene.class_id.tolist(), rects.shapes(scene.rects), strict=True
    )
    turned = rects.is_turned(scene.rects)
    labels = [Label(box, index, outline=[shape] if turned else None) for box, index, shape in each]
    return Sample("", labels + [Label(box, EVERY_CLASS, ignored=True) for box in scene.ignore])

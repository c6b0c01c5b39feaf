"""From labelled pictures to a detector's parts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dotboost import _core
from dotboost.arrays import Flags
from dotboost.data.dataset import Dataset
from dotboost.data.sample import Sample
from dotboost.detector.recipe import Recipe
from dotboost.detector.train import verifier
from dotboost.detector.train.augmentation import AugmentedSet, plain_copies, varied_copies
from dotboost.detector.train.bootstrapping import CascadeLearner
from dotboost.detector.train.calibration import calibrate, choose_held_out
from dotboost.detector.train.extra_scenes import extra_scenes
from dotboost.detector.train.gallery import gallery_of
from dotboost.detector.train.mining import CANDIDATE_OVERLAP
from dotboost.detector.train.parts import Calibration, DetectorParts, Overlap, Stage
from dotboost.detector.train.scenes import Scene
from dotboost.detector.train.symmetry import Symmetry, find_symmetries, shared
from dotboost.detector.train.training_set import TrainingSet, read_training_set
from dotboost.detector.windows import REACH, choose_aspects
from dotboost.dot.cascade import Window
from dotboost.dot.regions import Regions
from dotboost.geometry import boxes
from dotboost.io.pixels import ValueRange
from dotboost.progress import Progress, counted

# The verifier's share of training before the held-out photos are scored and join the rest.
_FIRST_SHARE = 0.55


def train(
    data: Dataset,
    recipe: Recipe,
    backgrounds: list[Sample],
    value_range: ValueRange | None,
    seed: int,
    progress: Progress | None,
) -> _core.Detector:
    """Learn from most of the photos, calibrate on the others, then finish on them all."""
    rng = np.random.default_rng(seed)
    pixels = _object_pixels(recipe)
    training_set = read_training_set(data, backgrounds, pixels, value_range, rng, progress)
    symmetries = find_symmetries(training_set.examples, recipe)
    held = choose_held_out(training_set.scenes)
    scenes = training_set.scenes + extra_scenes(training_set, shared(symmetries), rng)
    seen = [scene for scene in scenes if scene.photo not in held]
    if recipe.copies:
        copies = varied_copies(training_set.examples, seen, symmetries, recipe.copies, pixels, rng)
    else:
        copies = plain_copies(training_set.examples, symmetries)

    learner = _Learner(
        training_set, copies, list(data.class_names), shared(symmetries), recipe, rng
    )
    calibration, threshold, estimate = Calibration(), 0.5, None
    if held:
        parts = learner.learn(
            ~np.isin(copies.photo, list(held)), seen, _FIRST_SHARE, "Learning", progress
        )
        unseen = [scene for scene in training_set.scenes if scene.photo in held]
        calibration, threshold, estimate = calibrate(parts, unseen)
    everything = np.ones(len(copies), bool)
    share, step = (1 - _FIRST_SHARE, "Finishing") if held else (1, "Learning")
    parts = learner.learn(everything, scenes, share, step, progress)
    cascades = [cascade.enlarged(training_set.shrink) for cascade in parts.cascades]
    min_size = training_set.min_size * training_set.shrink
    parts = replace(
        parts, cascades=cascades, min_size=min_size, calibration=calibration, threshold=threshold
    )
    mirrored = [data.class_names[index] for index, own in symmetries.items() if own.mirror]
    return parts.build(
        value_range=value_range,
        training={
            "recipe": recipe,
            "estimate": estimate,
            "mirrored": mirrored,
            "images": training_set.fingerprints,
        },
        gallery=gallery_of(training_set.examples, symmetries),
    )


def _object_pixels(recipe: Recipe) -> float:
    """The size at which the most demanding part of the model looks at an object."""
    scanned = recipe.window_cells**0.5 * recipe.coder.search().strides[-1]
    return max(scanned, verifier.FINE.architecture.object_pixels if recipe.verify else 0)


class _Learner:
    """The cascades and the verifier in training."""

    def __init__(
        self,
        training_set: TrainingSet,
        copies: AugmentedSet,
        class_names: list[str],
        symmetry: Symmetry,
        recipe: Recipe,
        rng: np.random.Generator,
    ) -> None:
        self._copies, self._class_names, self._recipe = copies, class_names, recipe
        self._training_set = training_set
        self._overlap = _allowed_overlap(training_set.scenes)
        self._verifier = (
            verifier.VerifierLearner(copies, len(class_names), symmetry, rng)
            if recipe.verify
            else None
        )
        # With a verifier to name them, all classes share the cascades.
        groups = [None] if recipe.verify else np.unique(copies.class_id).tolist()
        aspects = boxes.aspects(copies.regions.xyxy)
        self._cascades: list[tuple[CascadeLearner, Flags]] = []
        for group in groups:
            own = np.full(len(copies), group is None) | (copies.class_id == group)
            middles = choose_aspects(aspects[own], recipe.shapes)
            distances = np.abs(aspects[:, None] - middles)
            shaped = replace(recipe, candidates=-(-recipe.candidates // len(middles)))
            for middle, distance in zip(middles, distances.T, strict=True):
                members = own & (distance <= np.maximum(distances.min(axis=1), REACH / 2))
                window = Window.of(middle, recipe.window_cells)
                self._cascades.append(
                    (CascadeLearner(window, group, training_set, shaped, rng), members)
                )

    def learn(
        self,
        usable: Flags,
        scenes: Sequence[Scene],
        share: float,
        step: str,
        progress: Progress | None,
    ) -> DetectorParts:
        """Train on the usable copies and these scenes, for a share of the verifier's course."""
        ready = [
            (learner, rows & usable) for learner, rows in self._cascades if (rows & usable).any()
        ]
        jobs = counted(ready, len(ready), f"{step} templates", progress)
        cascades, found = zip(
            *(learner.learn(self._copies[rows], scenes) for learner, rows in jobs), strict=True
        )
        classes = [learner.only_class or 0 for learner, _ in ready]
        parts = DetectorParts(
            self._recipe,
            self._class_names,
            self._training_set.min_size,
            self._training_set.colour,
            list(cascades),
            classes,
            self._overlap,
        )
        if self._verifier is None:
            return parts

        def report(done: float) -> None:
            if progress:
                progress(f"{step} the verifier", done)

        picture, xyxy = (
            np.concatenate([f.picture for f in found]),
            np.vstack([f.xyxy for f in found]),
        )
        candidates = Regions(found[0].pictures, picture, xyxy)[np.argsort(picture, kind="stable")]
        effort = share * self._recipe.effort
        networks = self._verifier.learn(self._copies[usable], scenes, candidates, effort, report)
        return replace(
            parts, overlap=CANDIDATE_OVERLAP, networks=networks, stages=stages(self._overlap)
        )


def stages(overlap: Overlap) -> list[Stage]:
    """The coarse verifier, the fine one, and the fine one again on the boxes that it regressed."""
    return [
        Stage(0, 0.3, -1.5, 8, Overlap(0.6)),
        Stage(1, 0.55, -3.5, 5, Overlap(0.6)),
        Stage(1, 0.55, -12.0, 5, overlap),
    ]


def _allowed_overlap(scenes: Sequence[Scene]) -> Overlap:
    """A little more than nearly all the labelled objects overlap each other."""
    ious, covers = [np.zeros(1)], [np.zeros(1)]
    for xyxy in (scene.xyxy for scene in scenes):
        for rows, columns in boxes.neighbours(xyxy, xyxy):
            others = rows[:, None] != columns
            ious.append((boxes.iou(xyxy[rows, None], xyxy[columns]) * others).max(axis=1))
            covers.append(
                (boxes.share_inside(xyxy[rows, None], xyxy[columns]) * others).max(axis=1)
            )
    iou, cover = (float(np.quantile(np.concatenate(shares), 0.99)) for shares in (ious, covers))
    return Overlap(float(np.clip(iou + 0.1, 0.35, 0.6)), float(np.clip(cover + 0.15, 0.7, 1.1)))

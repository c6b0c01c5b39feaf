"""One detector in training: its cascades, then the networks that verify their candidates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dotboost.arrays import Flags
from dotboost.detector.recipe import Recipe
from dotboost.detector.train.augmentation import AugmentedSet
from dotboost.detector.train.bootstrapping import CascadeLearner
from dotboost.detector.train.class_sizes import class_sizes
from dotboost.detector.train.mining import CANDIDATE_OVERLAP
from dotboost.detector.train.parts import ClassOverlap, DetectorParts, Overlap, Stage
from dotboost.detector.train.plan import K, Plan
from dotboost.detector.train.scenes import Scene
from dotboost.detector.train.suppression import allowed_overlaps, widest
from dotboost.detector.train.symmetry import Symmetry
from dotboost.detector.train.training_set import TrainingSet
from dotboost.detector.train.verifier import VerifierLearner
from dotboost.detector.train.window_shapes import choose_shapes
from dotboost.dot.regions import Regions
from dotboost.progress import Progress, counted

# Until the last stage, boxes are rough, and those that overlap less than this stay apart.
_ROUGH_OVERLAP = Overlap(0.6)


@dataclass(frozen=True, eq=False)
class Setup:
    """What every detector that one training makes has in common."""

    recipe: Recipe
    plan: Plan
    class_names: list[str]
    training_set: TrainingSet
    symmetry: Symmetry
    progress: Progress | None


class Learner:
    """Learns a detector, and carries on from where it was when it is given more data."""

    def __init__(self, setup: Setup, copies: AugmentedSet, rng: np.random.Generator) -> None:
        self._setup, self._copies = setup, copies
        recipe, plan, classes = setup.recipe, setup.plan, len(setup.class_names)
        self._verifier = (
            VerifierLearner(plan, copies, classes, setup.symmetry, rng) if recipe.verify else None
        )
        self._last_stage = None
        if recipe.pretrained:
            from dotboost.detector.train.last_stage import LastStage

            weights = None if recipe.weights is None else Path(recipe.weights)
            self._last_stage = LastStage(
                weights, copies, classes, plan.oriented, setup.symmetry, rng
            )
        self._cascades: list[tuple[CascadeLearner, Flags]] = []
        # With a verifier to name them, all classes share the cascades.
        for only_class in [None] if recipe.verify else np.unique(copies.class_id).tolist():
            rows = np.flatnonzero((copies.class_id == only_class) | (only_class is None))
            shapes = choose_shapes(
                copies.regions.rects[rows], recipe.shapes, plan.window_cells, plan.window_margin
            )
            for shape, members in shapes:
                learner = CascadeLearner(
                    shape, only_class, 1 / len(shapes), setup.training_set, recipe, rng
                )
                self._cascades.append((learner, np.isin(np.arange(len(copies)), rows[members])))

    def learn(
        self, usable: Flags, scenes: Sequence[Scene], share: float, step: str
    ) -> DetectorParts:
        """Train on the usable copies and these scenes, for a share of the networks' steps."""
        setup = self._setup
        ready = [(own, rows & usable) for own, rows in self._cascades if (rows & usable).any()]
        jobs = counted(ready, len(ready), f"{step} templates", setup.progress)
        cascades, found, presumed = zip(
            *(own.learn(self._copies[rows], scenes) for own, rows in jobs), strict=True
        )
        genuine = [scene for scene in scenes if scene.genuine]
        overlap, class_overlaps = allowed_overlaps(genuine)
        loosest = widest([overlap, *(pair.overlap for pair in class_overlaps)])
        parts = DetectorParts(
            setup.recipe,
            setup.class_names,
            setup.training_set.min_size,
            setup.training_set.colour,
            list(cascades),
            [own.only_class or 0 for own, _ in ready],
            loosest,
        )
        if self._verifier is None:
            return parts

        picture = np.concatenate([own.picture for own in found])
        candidates = Regions(found[0].pictures, picture, np.vstack([own.rects for own in found]))
        candidates = candidates[np.argsort(picture, kind="stable")]
        copies, effort = self._copies[usable], share * setup.recipe.effort
        networks = self._verifier.learn(
            copies,
            scenes,
            candidates,
            Regions.joined(presumed),
            effort,
            self._reporter(f"{step} the verifier"),
        )
        parts = replace(
            parts,
            overlap=widest([CANDIDATE_OVERLAP, Overlap(loosest.iou - 0.1)]),
            networks=networks,
            stages=_stages(
                len(networks), overlap, class_overlaps, widest([_ROUGH_OVERLAP, loosest])
            ),
            class_sizes=class_sizes(genuine, len(setup.class_names)),
            typical_area=float(np.median([scene.area for scene in genuine or scenes])),
        )
        if self._last_stage is None:
            return parts
        return self._last_stage.learn(
            parts, copies, scenes, effort, self._reporter(f"{step} the last stage")
        )

    def _reporter(self, step: str) -> Callable[[float], None]:
        def report(done: float) -> None:
            if self._setup.progress:
                self._setup.progress(step, done)

        return report


def _stages(
    networks: int, overlap: Overlap, class_overlaps: tuple[ClassOverlap, ...], rough: Overlap
) -> list[Stage]:
    """The coarse verifier, the fine one, that again on its own boxes, and any classifier."""
    last = Stage(1, K["pw"], -12.0, 5, overlap, class_overlaps)
    classifier = replace(last, network=2, previous_weight=1.0, offset_weight=0.0, score_weight=0.0)
    return [
        Stage(0, 0.3, -1.5, 8, rough),
        Stage(1, K["pw"], -3.5, 5, rough),
        last,
        *[classifier] * (networks > 2),
    ]

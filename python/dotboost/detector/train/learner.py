"""One detector in training: its cascades, then the networks that verify their candidates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dotboost.arrays import Flags
from dotboost.detector.recipe import Recipe
from dotboost.detector.train.augmentation import (
    AugmentedSet,
    plain_copies,
    rotated_copies,
    varied_copies,
)
from dotboost.detector.train.bootstrapping import CascadeLearner
from dotboost.detector.train.class_sizes import class_sizes
from dotboost.detector.train.last_stage import LastStage
from dotboost.detector.train.mining import CANDIDATE_OVERLAP
from dotboost.detector.train.parts import ClassOverlap, DetectorParts, Overlap, Stage
from dotboost.detector.train.plan import Plan
from dotboost.detector.train.pretrained import Tensors
from dotboost.detector.train.scenes import Scene
from dotboost.detector.train.suppression import allowed_overlaps, widest
from dotboost.detector.train.symmetry import Symmetry, shared
from dotboost.detector.train.training_set import TrainingSet
from dotboost.detector.train.verifier import VerifierLearner
from dotboost.detector.train.window_shapes import choose_shapes
from dotboost.dot.regions import Regions
from dotboost.progress import Progress, counted

# Until the last stage, boxes are rough, and those that overlap less than this stay apart.
_ROUGH_OVERLAPS = Overlap(0.5), Overlap(0.6)
# The share of the last pass's box offsets that is used, which averages its box with the one before.
_LAST_OFFSET_WEIGHT = 0.7
# For each stage: the weight of the score before, the least log odds that pass, and the fewest
# candidates that do. The limits lose under a point of AP50 on the training splits.
_COARSE_STAGE, _FINE_STAGE, _LAST_STAGE = (0.3, -1.5, 6), (0.7, -3.5, 4), (0.55, -12.0, 4)


@dataclass(frozen=True, eq=False)
class Setup:
    """What every detector that one training makes has in common."""

    recipe: Recipe
    plan: Plan
    class_names: list[str]
    training_set: TrainingSet
    # By class.
    symmetries: dict[int, Symmetry]
    progress: Progress | None
    # The pretrained network, if the recipe has one.
    weights: Tensors | None

    @property
    def symmetry(self) -> Symmetry:
        """What every class allows."""
        return shared(self.symmetries)

    def augmented(self, scenes: Sequence[Scene], rng: np.random.Generator) -> AugmentedSet:
        """The copies of the examples that the recipe asks for."""
        examples, copies = self.training_set.examples, self.recipe.copies
        if copies:
            return varied_copies(examples, scenes, self.symmetries, copies, self.plan, rng)
        if self.symmetry.rotation:
            return rotated_copies(examples, self.symmetries, self.plan.copies, rng)
        return plain_copies(examples, self.symmetries)


class _Round(NamedTuple):
    """What the networks learn from, and the detector that they complete."""

    parts: DetectorParts
    copies: AugmentedSet
    scenes: Sequence[Scene]
    candidates: Regions
    presumed_background: Regions
    effort: float
    step: str


class Learner:
    """Learns a detector, and carries on from where it was when it is given more data."""

    _round: _Round

    def __init__(self, setup: Setup, copies: AugmentedSet, rng: np.random.Generator) -> None:
        self._setup, self._copies = setup, copies
        recipe, plan, classes = setup.recipe, setup.plan, len(setup.class_names)
        self._verifier = (
            VerifierLearner(plan, copies, classes, setup.symmetry, rng) if recipe.verify else None
        )
        self._last_stage = None
        if setup.weights is not None:
            self._last_stage = LastStage(
                setup.weights, copies, classes, plan.oriented, setup.symmetry, rng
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
        """Train the cascades, and the verifier for a share of its steps, on the usable copies."""
        setup = self._setup
        ready = [(own, rows & usable) for own, rows in self._cascades if (rows & usable).any()]
        jobs = counted(ready, len(ready), f"{step} templates", setup.progress)
        cascades, found, presumed = zip(
            *(own.learn(self._copies[rows], scenes, setup.plan.round_factor) for own, rows in jobs),
            strict=True,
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
        parts = replace(
            parts,
            overlap=widest([CANDIDATE_OVERLAP, Overlap(loosest.iou - 0.1)]),
            stages=_stages(overlap, class_overlaps, loosest, setup.symmetry.mirror),
            class_sizes=class_sizes(genuine, len(setup.class_names)),
            typical_area=float(np.median([scene.area for scene in genuine or scenes])),
        )
        copies, effort = self._copies[usable], share * setup.recipe.effort
        self._round = _Round(
            parts, copies, scenes, candidates, Regions.joined(presumed), effort, step
        )
        return self.learn_verifier()

    def learn_verifier(self, larger: Plan | None = None) -> DetectorParts:
        """Train the verifier on what `learn` was last given; by a larger plan, if there is one."""
        assert self._verifier is not None
        parts, copies, scenes, candidates, presumed, effort, step = self._round
        if larger:
            self._setup = replace(self._setup, plan=larger)
            self._verifier.enlarge(larger)
        report = self._reporter(f"{step} the verifier{' further' * bool(larger)}")
        networks = self._verifier.learn(copies, scenes, candidates, presumed, effort, report)
        return replace(parts, networks=networks)

    def learn_last_stage(self, parts: DetectorParts) -> DetectorParts:
        """The detector with its pretrained stage, if the recipe has one."""
        if self._last_stage is None:
            return parts
        _, copies, scenes, _, presumed, effort, step = self._round
        report = self._reporter(f"{step} the last stage")
        return self._last_stage.learn(parts, copies, scenes, effort, report, presumed)

    def _reporter(self, step: str) -> Callable[[float], None]:
        def report(done: float) -> None:
            if self._setup.progress:
                self._setup.progress(step, done)

        return report


def _stages(
    overlap: Overlap, class_overlaps: tuple[ClassOverlap, ...], loosest: Overlap, mirror: bool
) -> list[Stage]:
    """The coarse verifier, the fine one, and that again on its own boxes."""
    coarse, fine = (widest([own, loosest]) for own in _ROUGH_OVERLAPS)
    return [
        Stage(0, *_COARSE_STAGE, coarse),
        Stage(1, *_FINE_STAGE, fine),
        Stage(1, *_LAST_STAGE, overlap, class_overlaps, _LAST_OFFSET_WEIGHT, mirrored=mirror),
    ]

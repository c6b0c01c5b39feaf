"""Training the verifier: a small network scores every candidate, and a larger one the best.

Each scores a box, regresses its sides and classifies it. They learn from the copies, and from the
cascades' own candidates, among which the false ones are drawn by hard negative mining.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Flags, Floats
from dotboost.detector.train.architecture import Architecture
from dotboost.detector.train.augmentation import AugmentedSet
from dotboost.detector.train.mining import BACKGROUND_IOU, Assignment
from dotboost.detector.train.plan import Plan, TrainingConfig
from dotboost.detector.train.scenes import Scene
from dotboost.detector.train.symmetry import Symmetry
from dotboost.dot.regions import Regions
from dotboost.geometry import boxes, rects
from dotboost.geometry.warping import turning

# How often the false candidates are scored again, and the most that are each time.
_MINING_ROUNDS, _MOST_RESCORED = 4, 12_000
# The deviation of the noise, in log odds, in choosing which to score again.
_RESCORING_NOISE = 2.0
_WARM_UP_STEPS = 40
# Steps between two reports of progress, which also let Python act on Ctrl-C.
_STEPS_PER_CALL = 125
# The jitter of a candidate's box, as a share of a side. It already has errors of its own.
_CANDIDATE_JITTER = 0.03
# A box's shift, its log size and its angle in radians deviate by these multiples of the jitter.
_SHIFT_JITTER, _SIZE_JITTER, _ANGLE_JITTER = 0.8, 1.1, 1.3
# A box must overlap an object this much to be taught its class.
_CLASS_IOU = 0.5
# The share of the false candidates that are drawn evenly, and not by how hard they are.
_EVEN_SHARE = 0.25
# The share of the background that is drawn from images that are not fully labelled.
_PRESUMED_SHARE = 0.6
# The share of such boxes that may be objects. Those that score highest are left out.
_PRESUMED_OBJECTS = 0.1
# The columns of a target that change sign in a mirror image, and those that they come from.
_MIRRORED_TARGETS, _MIRRORED_SOURCES = [1, 3, 6], [3, 1, 6]


class NetworkTrainer:
    """One network in training."""

    def __init__(
        self, config: TrainingConfig, trainer: _core.Trainer, classes: int, rng: np.random.Generator
    ) -> None:
        self.config, self._trainer, self._classes, self._rng = config, trainer, classes, rng

    @property
    def network(self) -> dict[str, Any]:
        return self._trainer.record()

    def verify(self, regions: Regions) -> tuple[Regions, Floats]:
        """The regressed boxes, and their scores."""
        moved, scores = self._trainer.verify(regions.raw)
        moved = rects.clipped(moved[:, : regions.rects.shape[1]], regions.picture_sizes())
        kept = (boxes.sides(moved[:, :4]) >= 1).all(axis=1, keepdims=True)
        return regions.at(np.where(kept, moved, regions.rects)), scores

    def fit(
        self,
        copies: AugmentedSet,
        scenes: Sequence[Scene],
        candidates: Regions,
        scores: Floats | None,
        symmetry: Symmetry,
        share: float,
        report: Callable[[float], None],
        presumed: Regions | None = None,
    ) -> None:
        """Take a share of the steps, with the learning rate warming up and then falling to zero.

        The candidates are ordered by scene, and `scores` are a first guess at theirs. `presumed`
        boxes are nearly all background. They are drawn evenly, as the hardest would be objects.
        """
        config, rng = self.config, self._rng
        steps = max(_MINING_ROUNDS, round(share * config.steps))
        rates = config.learning_rate * np.minimum(
            np.arange(1, steps + 1) / _WARM_UP_STEPS, np.linspace(1, 0.01, steps)
        )
        truth = Assignment.of(candidates, scenes)
        background_share = 1 - config.copy_share - config.near_share
        false = np.flatnonzero(truth.background() & (background_share > 0))
        near = np.flatnonzero((truth.overlap >= BACKGROUND_IOU) & ~truth.ignored)
        presumed = candidates[:0] if presumed is None else presumed
        regions = Regions.joined([copies.regions, candidates, presumed])
        frames = regions.picture_sizes()
        wanted = np.vstack([copies.regions.rects, truth.rects, presumed.rects])
        class_id = np.concatenate([copies.class_id, truth.class_id, np.full(len(presumed), -1)])
        scores = np.zeros(len(false)) if scores is None else scores[false]
        odds = np.zeros(len(regions))
        odds[: len(copies)] = config.copy_share / len(copies)
        odds[len(copies) + near] = config.near_share / max(1, len(near))
        presumed_share = background_share * _PRESUMED_SHARE * bool(len(presumed))
        background_share -= presumed_share
        done = 0
        for round_rates in np.array_split(rates, _MINING_ROUNDS):
            if done and len(false):
                noisy = scores + rng.gumbel(0, _RESCORING_NOISE, len(scores))
                hardest = np.sort(np.argsort(-noisy)[: min(_MOST_RESCORED, 16 * steps)])
                scores[hardest] = self.verify(candidates[false[hardest]])[1]
            if len(presumed):
                odds[-len(presumed) :] = presumed_share * self._unlike_objects(presumed, bool(done))
            odds[len(copies) + false] = background_share * _hardness(scores)
            for part in np.array_split(round_rates, -(-len(round_rates) // _STEPS_PER_CALL)):
                rows = rng.choice(len(odds), len(part) * _core.BATCH_SIZE, p=odds / odds.sum())
                batch = self._jittered(regions[rows], rows < len(copies))
                targets = self._targets(batch.rects, frames[rows], wanted[rows], class_id[rows])
                if symmetry.mirror:
                    batch = _half_mirrored(batch, targets)
                self._trainer.fit(batch.raw, targets, part.tolist())
                done += len(part)
                report(done / steps)

    def _unlike_objects(self, presumed: Regions, trained: bool) -> Floats:
        """Even odds for the boxes, but none for those that look most like objects, and may be."""
        scores = self.verify(presumed)[1] if trained else np.zeros(len(presumed))
        kept = scores <= np.quantile(scores, 1 - _PRESUMED_OBJECTS)
        return kept / kept.sum()

    def _jittered(self, regions: Regions, exact: Flags) -> Regions:
        """Exact boxes get errors like those that the network will meet, and the rest less."""
        count, (centre, extent, angle) = len(regions), rects.parts(regions.rects)
        jitter = np.where(exact, self._rng.uniform(*self.config.jitter, count), _CANDIDATE_JITTER)
        shift, stretch = self._rng.normal(0, jitter[:, None], (2, count, 2))
        shift *= _SHIFT_JITTER * extent
        zoom = np.exp(_SIZE_JITTER * (self._rng.normal(0, jitter)[:, None] + stretch))
        if angle is not None:
            shift = np.einsum("nij,nj->ni", turning(angle), shift)
            angle = angle + self._rng.normal(0, _ANGLE_JITTER * jitter)
        return regions.at(rects.around(centre + shift, extent * zoom, angle))

    def _targets(self, given: Floats, frames: Array, wanted: Floats, class_id: Array) -> Array:
        """Rows of objectness, four offsets, their weight, the turn, and the class."""
        overlap = rects.iou(rects.clipped(given, frames), wanted) * (class_id >= 0)
        wanted, upright = rects.relative(wanted, given), given[:, :4]
        offsets = (wanted[:, :4] - upright) / np.tile(boxes.sides(upright), 2) / _core.OFFSET_UNIT
        turn = wanted[:, 4] / _core.OFFSET_UNIT if rects.is_turned(given) else np.nan * overlap
        objectness = np.interp(overlap, self.config.objectness_ramp, (0, 1))
        weight = self.config.box_weight * (overlap >= BACKGROUND_IOU)
        named = np.where((overlap >= _CLASS_IOU) & (self._classes > 1), class_id, -1)
        return np.column_stack([objectness, offsets, weight, turn, named]).astype(np.float32)


def _hardness(scores: Floats) -> Floats:
    """How often to draw each false candidate: mostly by its chance of passing, partly evenly."""
    chances = 1 / (1 + np.exp(-np.clip(scores, -30, 30)))
    # A cap, because the hardest of all are often objects that nobody labelled.
    hard = np.minimum(chances, 0.5) ** 0.7
    return (1 - _EVEN_SHARE) * hard / max(hard.sum(), 1e-30) + _EVEN_SHARE / max(1, len(scores))


def _half_mirrored(batch: Regions, targets: Array) -> Regions:
    """Mirror every other patch, by swapping its box's sides, and its targets in place."""
    swapped = batch.rects.copy()
    swapped[::2, [0, 2]] = swapped[::2, [2, 0]]
    targets[::2, _MIRRORED_TARGETS] = -targets[::2, _MIRRORED_SOURCES]
    return batch.at(swapped)


class VerifierLearner:
    """Trains a plan's networks, and carries on from where it was when it is given more data."""

    def __init__(
        self,
        plan: Plan,
        copies: AugmentedSet,
        classes: int,
        symmetry: Symmetry,
        rng: np.random.Generator,
    ) -> None:
        self._aspect = float(np.median(boxes.aspects(copies.regions.xyxy)))
        self._head, self._symmetry, self._rng = (classes, plan.oriented), symmetry, rng
        self._trainers = [self._new_trainer(*network) for network in plan.networks]
        self._fine, self._started = plan.networks[1][0], False

    def enlarge(self, plan: Plan) -> None:
        """Follow a larger plan. A fine network with other layers starts anew."""
        for trainer, (_, config) in zip(self._trainers, plan.networks, strict=True):
            trainer.config = config
        if plan.networks[1][0] != self._fine:
            self._fine, self._trainers[1] = (
                plan.networks[1][0],
                self._new_trainer(*plan.networks[1]),
            )

    def _new_trainer(self, architecture: Architecture, config: TrainingConfig) -> NetworkTrainer:
        descriptor, layers = architecture.fitted(self._aspect, *self._head)
        seed = int(self._rng.integers(1 << 62))
        core = _core.Trainer(descriptor, layers, self._head, config.weight_decay, seed)
        return NetworkTrainer(config, core, self._head[0], self._rng)

    def learn(
        self,
        copies: AugmentedSet,
        scenes: Sequence[Scene],
        candidates: Regions,
        presumed: Regions,
        share: float,
        report: Callable[[float], None],
    ) -> list[dict[str, Any]]:
        """Take a share of each network's steps. The candidates are ordered by scene."""
        coarse = self._trainers[0]
        scores = coarse.verify(candidates)[1] if self._started else None
        ends = np.cumsum([0] + [trainer.config.steps for trainer in self._trainers])
        for trainer, first, last in zip(
            self._trainers, ends / ends[-1], ends[1:] / ends[-1], strict=False
        ):

            def report_own(done: float, span: tuple[float, float] = (first, last)) -> None:
                report(float(np.interp(done, (0, 1), span)))

            trainer.fit(
                copies, scenes, candidates, scores, self._symmetry, share, report_own, presumed
            )
            if trainer is coarse:
                candidates, scores = coarse.verify(candidates)
        self._started = True
        return [trainer.network for trainer in self._trainers]

"""Training the verifier: a coarse at every candidate, then a close fine at the few that remain.

Both are small networks that score a box, move its sides and name its class. They learn from the
copies, and from the cascade's own candidates, with the false ones drawn by how well they deceive.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Floats
from dotboost.detector.train.architecture import WHOLE, Architecture
from dotboost.detector.train.augmentation import AugmentedSet
from dotboost.detector.train.mining import BACKGROUND_IOU, Assignment
from dotboost.detector.train.scenes import Scene
from dotboost.detector.train.symmetry import Symmetry
from dotboost.dot.regions import Regions
from dotboost.geometry import boxes


@dataclass(frozen=True)
class TrainingConfig:
    """How one network is taught."""

    architecture: Architecture
    steps: int
    rate: float
    decay: float
    # The deviations, as shares of a side, of the errors in the boxes that it is shown.
    jitter: tuple[float, float]
    # The IoUs between which the chance that it should give rises from 0 to 1.
    ramp: tuple[float, float]
    # The weight of the moves in the loss.
    move_weight: float


COARSE = TrainingConfig(
    Architecture(cells=49, margin=4, hidden=((3, 2, 32), (WHOLE, 1, 48))),
    steps=1500,
    rate=4e-3,
    decay=0.05,
    jitter=(0.06, 0.16),
    ramp=(0.25, 0.5),
    move_weight=0.3,
)
FINE = TrainingConfig(
    Architecture(cells=121, margin=6, hidden=((2, 1, 32), (2, 2, 32), (3, 1, 48), (WHOLE, 1, 64))),
    steps=3000,
    rate=4e-3,
    decay=0.05,
    jitter=(0.02, 0.14),
    ramp=(0.35, 0.7),
    move_weight=0.5,
)
# The shares of each step that go to copies, and to candidates on objects. The rest is background.
_COPIES, _NEAR = 0.4, 0.1
_ROUNDS = 4
_MOST_RESCORED = 12_000
_WARM_UP_STEPS = 40
_STEPS_PER_CALL = 125


class NetworkTrainer:
    """One network in training."""

    def __init__(
        self, config: TrainingConfig, aspect: float, classes: int, rng: np.random.Generator
    ) -> None:
        self._config, self._rng = config, rng
        self._classes = classes
        descriptor, layers = config.architecture.fitted(aspect, classes)
        self._trainer = _core.Trainer(
            descriptor, layers, (classes, False), config.decay, int(rng.integers(1 << 62))
        )

    @property
    def network(self) -> dict[str, Any]:
        return self._trainer.record()

    def verify(self, regions: Regions) -> tuple[Regions, Floats]:
        """The boxes moved, and their scores."""
        xyxy, scores = self._trainer.verify(regions.raw)
        xyxy = np.clip(xyxy[:, :4], 0, np.tile(regions.picture_sizes(), 2)).astype(np.float32)
        kept = (boxes.sides(xyxy) >= 1).all(axis=1, keepdims=True)
        return regions.at(np.where(kept, xyxy, regions.xyxy)), scores

    def fit(
        self,
        copies: AugmentedSet,
        scenes: Sequence[Scene],
        candidates: Regions,
        scores: Floats | None,
        symmetry: Symmetry,
        share: float,
        report: Callable[[float], None],
    ) -> None:
        """Take a share of the config's steps. `scores` are a first guess at the candidates'."""
        steps = max(_ROUNDS, round(share * self._config.steps))
        rates = self._config.rate * np.minimum(
            np.arange(1, steps + 1) / _WARM_UP_STEPS, np.linspace(1, 0.01, steps)
        )
        truth = Assignment.of(candidates, scenes)
        false = np.flatnonzero(truth.background())
        near = np.flatnonzero((truth.overlap >= BACKGROUND_IOU) & ~truth.ignored)
        regions = Regions.joined([copies.regions, candidates])
        frames = np.tile(regions.picture_sizes(), 2)
        wanted = np.vstack([copies.regions.xyxy, truth.xyxy])
        class_id = np.concatenate([copies.class_id, truth.class_id])
        scores = np.zeros(len(false)) if scores is None else scores[false]
        done = 0
        for round_, round_rates in enumerate(np.array_split(rates, _ROUNDS)):
            if round_:
                doubtful = np.argsort(-scores - self._rng.gumbel(0, 2, len(scores)))[
                    :_MOST_RESCORED
                ]
                scores[doubtful] = self.verify(candidates[false[doubtful]])[1]
            odds = np.zeros(len(regions))
            odds[: len(copies)] = _COPIES / len(copies)
            odds[len(copies) + near] = _NEAR / max(1, len(near))
            odds[len(copies) + false] = (1 - _COPIES - _NEAR) * _hardness(scores)
            for part in np.array_split(round_rates, -(-len(round_rates) // _STEPS_PER_CALL)):
                rows = self._rng.choice(
                    len(odds), len(part) * _core.BATCH_SIZE, p=odds / odds.sum()
                )
                batch = self._jittered(regions[rows], rows < len(copies))
                targets = self._targets(batch, frames[rows], wanted[rows], class_id[rows])
                if symmetry.mirror:
                    batch = _half_mirrored(batch, targets)
                self._trainer.fit(batch.raw, targets, part.tolist())
                done += len(part)
                report(done / steps)

    def _jittered(self, regions: Regions, exact: Array) -> Regions:
        """Exact boxes get errors like those the network will meet; the rest only a nudge."""
        count = len(regions)
        spread = np.where(exact, self._rng.uniform(*self._config.jitter, count), 0.03)[:, None]
        extent = boxes.sides(regions.xyxy)
        shift, stretch = self._rng.normal(0, spread, (2, count, 2))
        zoom = self._rng.normal(0, spread)
        centre = boxes.centres(regions.xyxy) + 0.8 * shift * extent
        return regions.at(boxes.around(centre, extent * np.exp(1.1 * (zoom + stretch))))

    def _targets(self, batch: Regions, frames: Array, wanted: Floats, class_id: Array) -> Array:
        """Rows of chance, four moves, their weight, and class."""
        seen = np.clip(batch.xyxy, 0, frames)
        overlap = boxes.iou(seen, wanted) * (class_id >= 0)
        moves = (wanted - batch.xyxy) / np.tile(boxes.sides(batch.xyxy), 2) / _core.OFFSET_UNIT
        chance = np.interp(overlap, self._config.ramp, (0, 1))
        weight = self._config.move_weight * (overlap >= BACKGROUND_IOU)
        named = np.where((overlap >= 0.5) & (self._classes > 1), class_id, -1)
        return np.column_stack([chance, moves, weight, np.nan * weight, named]).astype(np.float32)


def _hardness(scores: Floats) -> Floats:
    """How often to draw each false candidate: mostly by its chance of deceiving, partly evenly."""
    chances = 1 / (1 + np.exp(-np.clip(scores, -30, 30)))
    # A cap, because the most deceiving of all are often objects that nobody labelled.
    hard = np.minimum(chances, 0.5) ** 0.7
    return 0.75 * hard / max(hard.sum(), 1e-30) + 0.25 / max(1, len(scores))


def _half_mirrored(batch: Regions, targets: Array) -> Regions:
    """Mirror every other lesson, by swapping its box's sides, and its targets in place."""
    xyxy = batch.xyxy.copy()
    xyxy[::2] = xyxy[::2, [2, 1, 0, 3]]
    targets[::2, [1, 3]] = -targets[::2, [3, 1]]
    return batch.at(xyxy)


class VerifierLearner:
    """Trains both networks, and carries on from where it was when it is given more data."""

    def __init__(
        self, copies: AugmentedSet, classes: int, symmetry: Symmetry, rng: np.random.Generator
    ) -> None:
        aspect = float(np.median(boxes.aspects(copies.regions.xyxy)))
        self._coarse, self._fine = (
            NetworkTrainer(config, aspect, classes, rng) for config in (COARSE, FINE)
        )
        self._symmetry = symmetry
        self._started = False

    def learn(
        self,
        copies: AugmentedSet,
        scenes: Sequence[Scene],
        candidates: Regions,
        share: float,
        report: Callable[[float], None],
    ) -> list[dict[str, Any]]:
        """Take a share of both courses. The candidates are ordered by scene."""
        coarse, fine, symmetry = self._coarse, self._fine, self._symmetry
        scores = coarse.verify(candidates)[1] if self._started else None
        coarse.fit(
            copies, scenes, candidates, scores, symmetry, share, lambda done: report(done / 4)
        )
        candidates, scores = coarse.verify(candidates)
        fine.fit(
            copies,
            scenes,
            candidates,
            scores,
            symmetry,
            share,
            lambda done: report((1 + 3 * done) / 4),
        )
        self._started = True
        return [coarse.network, fine.network]

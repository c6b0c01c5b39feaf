"""Training one cascade: sample, boost, mine the false alarms, and boost again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dotboost.arrays import Array, Bytes
from dotboost.detector.recipe import Recipe
from dotboost.detector.train.augmentation import AugmentedSet
from dotboost.detector.train.boosting import boost
from dotboost.detector.train.exemplars import negative_pool, positive_pool
from dotboost.detector.train.mining import (
    BACKGROUND_IOU,
    RECOVERABLE_IOU,
    Assignment,
    random_windows,
    scan,
)
from dotboost.detector.train.pool import Pool
from dotboost.detector.train.pruning import prune
from dotboost.detector.train.scenes import Scene
from dotboost.detector.train.training_set import TrainingSet
from dotboost.detector.train.view_clusters import cluster_means, cluster_views
from dotboost.detector.train.window_shapes import WindowShape
from dotboost.detector.windows import count_windows
from dotboost.dot.cascade import Cascade, SizeBonus
from dotboost.dot.regions import Regions
from dotboost.geometry import boxes

# The samples that boosting starts from. The negatives are as many as in the paper.
_POSITIVES, _RANDOM_NEGATIVES = 4000, 8400
# The most false alarms that one pass of mining adds, and the most windows that it scans.
_MINED_PER_PASS, _MINED_WINDOWS = 4000, 4e7
# With no verifier to move it, a window that overlaps an object less than this is a false alarm.
_UNACCEPTABLE_IOU = 0.45
# The most objects that are clustered into views, and the number that set the rejection thresholds.
_CLUSTERED, _PRUNED_OBJECTS = 1500, 600
# A large image may pass on one more false candidate for this many windows.
_WINDOWS_PER_CANDIDATE = 5000
# Up to this many cascades each get that, and the mining above, in full. More must share them.
_FULL_SHARES = 3
# A positive is moved by up to this many of the scan's steps, in position and in size.
_JITTER_STEPS, _JITTER_SIZE_STEPS = 0.6, 0.55
# The share of the surviving windows that each rejection threshold may lose.
_SPARED = 0.03
# Windows of twice the size pass this many times as often.
_LARGE_WINDOW_ODDS = 2.5
# The candidates that pass may be this many times over or under the budget.
_BUDGET_RANGE = 2.5
# The last threshold aims to let in all but this share of the copies.
_WEAKEST = 0.025
# A crowd may pass on this many more for each object, as far as needed to let in all but this share.
_CANDIDATES_PER_OBJECT, _WEAKEST_IN_CROWDS = 40, 0.04
# For mining, this many times the budget passes, within these shares of all windows.
_MINING_FACTOR, _MINING_SHARES = 12, (0.004, 0.15)
# The verifier learns from at least this many candidates.
_FEWEST_CANDIDATES = 20_000


class Learned(NamedTuple):
    cascade: Cascade
    # Plenty of its candidates in the scenes.
    candidates: Regions
    # Random windows of the scenes that are not fully labelled, which stand in for their background.
    presumed_background: Regions


class CascadeLearner:
    """Learns the cascade of one window, and keeps its hard negatives from one call to the next."""

    def __init__(
        self,
        shape: WindowShape,
        only_class: int | None,
        budget_share: float,
        training_set: TrainingSet,
        recipe: Recipe,
        rng: np.random.Generator,
    ) -> None:
        self._shape, self.window, self.only_class = shape, shape.window, only_class
        self._budget_share, self._work_share = budget_share, min(1, _FULL_SHARES * budget_share)
        self._training_set, self._recipe, self._rng = training_set, recipe, rng
        self._search = recipe.coder.search()
        self._hard: list[Bytes] = []
        self._cascade: Cascade | None = None

    def learn(self, objects: AugmentedSet, scenes: Sequence[Scene], round_factor: int) -> Learned:
        """Boost, mine and prune.

        The first call makes every pass of the recipe. A later one, on more data, repeats the last.
        That pass has `round_factor` times the recipe's templates.
        """
        recipe, rng = self._recipe, self._rng
        positives = self._positives(objects)
        bags = self._acceptable_windows(objects)
        regions = random_windows(
            scenes, self._shape, self._training_set.min_size, _RANDOM_NEGATIVES, rng
        )
        regions = regions[Assignment.of(regions, scenes).presumed_background(self.only_class)]
        incomplete = np.array([bool(scene.unlabelled_classes) for scene in scenes])
        presumed = regions[incomplete[regions.picture]]
        random = self._search.samples(self.window, regions.raw)
        chosen = objects[rng.permutation(len(objects))[: max(_CLUSTERED, recipe.examples)]]
        views = cluster_views(chosen.regions, recipe.views if recipe.examples else 1, rng)
        pool = positive_pool(
            chosen, views, self._training_set.examples, random, self.window, recipe, rng
        )
        passes = [*recipe.rounds[:-1], round_factor * recipe.rounds[-1]]
        for rounds in passes if self._cascade is None else passes[-1:]:
            if self._cascade is not None and len(recipe.rounds) > 1:
                regions = (
                    self._mine(self._loosened(self._cascade, random, scenes), scenes) or regions
                )
            against = regions[rng.permutation(len(regions))[: recipe.negative_examples]]
            offered = Pool.joined([pool, negative_pool(against, self.window, recipe)])
            negatives = np.concatenate([random, *self._hard])
            boosted = boost(positives, negatives, offered, rounds, recipe, rng)
            self._cascade = replace(boosted, margin=self.window.margin, turn=self._shape.turn)
        assert self._cascade is not None
        cascade = replace(
            self._cascade, cluster_means=cluster_means(chosen.regions, views, self.window)
        )
        return Learned(
            *self._pruned(self._loosened(cascade, random, scenes), bags, scenes), presumed
        )

    def _positives(self, objects: AugmentedSet) -> Bytes:
        """The objects as samples: exactly boxed or, with copies, as far off as in a scan."""
        regions = objects.regions
        if self._recipe.copies:
            regions = regions[np.resize(self._rng.permutation(len(regions)), _POSITIVES)]
            shifts = self._rng.uniform(-_JITTER_STEPS, _JITTER_STEPS, (len(regions), 2))
            regions = self._moved(
                regions,
                shifts,
                self._rng.uniform(-_JITTER_SIZE_STEPS, _JITTER_SIZE_STEPS, len(regions)),
            )
        return self._search.samples(self.window, regions.raw)

    def _acceptable_windows(self, objects: AugmentedSet) -> Bytes:
        """For each of some objects, the eight nearest windows of a scan that starts anywhere."""
        chosen = np.resize(self._rng.permutation(len(objects)), _PRUNED_OBJECTS)
        corners = np.indices((2, 2, 2)).reshape(3, 8).T
        offsets = (corners - self._rng.random((len(chosen), 1, 3))).reshape(-1, 3)
        regions = self._moved(objects.regions[np.repeat(chosen, 8)], offsets[:, :2], offsets[:, 2])
        return self._search.samples(self.window, regions.raw)

    def _moved(self, regions: Regions, steps: Array, size_steps: Array) -> Regions:
        sizes = boxes.sizes(regions.xyxy) * self._recipe.size_step**size_steps
        shifts = (
            steps * (1, self._recipe.row_step) * sizes[:, None] / np.sqrt(self.window.inner.prod())
        )
        extent = boxes.sides_of(sizes, self.window.aspect)
        return regions.at(boxes.around(boxes.centres(regions.xyxy) + shifts, extent))

    def _windows(self, scene: Scene) -> float:
        return count_windows(scene.area, self._training_set.min_size, self.window, self._recipe)

    def _budget(self, scenes: Sequence[Scene]) -> float:
        """How many false candidates an average scene may pass on."""
        windows = np.mean([self._windows(scene) for scene in scenes if scene.genuine] or [0])
        for_size = self._work_share * windows / _WINDOWS_PER_CANDIDATE
        return self._budget_share * self._recipe.candidates + float(for_size)

    def _most_passed(self, scenes: Sequence[Scene]) -> float:
        """How many may pass at most, where the objects are hard to tell from background."""
        objects = np.mean([len(scene.rects) for scene in scenes if scene.genuine] or [0])
        crowding = self._budget_share * _CANDIDATES_PER_OBJECT * objects
        return _BUDGET_RANGE * (self._budget(scenes) + float(crowding))

    def _loosened(self, cascade: Cascade, random: Bytes, scenes: Sequence[Scene]) -> Cascade:
        """The cascade with thresholds that pass several times the budget, for mining."""
        windows = np.mean([self._windows(scene) for scene in scenes])
        passing = np.clip(
            max(_MINING_FACTOR * self._budget(scenes), 2 * self._most_passed(scenes)) / windows,
            *_MINING_SHARES,
        )
        traces = cascade.traces(random)
        last, lower = np.quantile(traces[-1], [1 - passing, 1 - _LARGE_WINDOW_ODDS * passing])
        if self._recipe.verify:
            bonus = SizeBonus(self._training_set.min_size, float(last - lower))
            cascade = replace(cascade, size_bonus=bonus)
        return cascade.with_rejection_thresholds(prune(traces[..., None], last, _SPARED))

    def _mine(self, cascade: Cascade, scenes: Sequence[Scene]) -> Regions:
        """Add the strongest false alarms to the negatives, and say where they were."""
        order = self._rng.permutation(len(scenes))
        scanned = np.cumsum([self._windows(scenes[index]) for index in order])
        enough = np.searchsorted(scanned, self._work_share * _MINED_WINDOWS) + 1
        scenes = [scenes[index] for index in order[:enough]]
        most = 2 * _MINED_PER_PASS // len(scenes) + 10
        regions, scores, samples = scan(
            self._recipe, cascade, scenes, self._training_set.min_size, most
        )
        overlap = BACKGROUND_IOU if self._recipe.verify else _UNACCEPTABLE_IOU
        false = np.flatnonzero(Assignment.of(regions, scenes).background(self.only_class, overlap))
        hardest = false[np.argsort(-scores[false], kind="stable")[:_MINED_PER_PASS]]
        self._hard.append(samples[hardest])
        return regions[hardest]

    def _pruned(
        self, loose: Cascade, bags: Bytes, scenes: Sequence[Scene]
    ) -> tuple[Cascade, Regions]:
        """The cascade with its final thresholds, and the candidates of the loose one."""
        budget, most_passed = self._budget(scenes), self._most_passed(scenes)
        fewest = self._work_share * _FEWEST_CANDIDATES
        most = int(max(1.2 * most_passed, fewest / len(scenes)))
        regions, scores, samples = scan(
            self._recipe, loose, scenes, self._training_set.min_size, most
        )
        genuine, truth = (
            np.array([scene.genuine for scene in scenes]),
            Assignment.of(regions, scenes),
        )
        false = truth.presumed_background(self.only_class) & genuine[regions.picture]
        ranked = np.append(np.sort(scores[false])[::-1], loose.rejection_thresholds[-1])
        counts = (
            np.array([most_passed, budget * _BUDGET_RANGE, budget / _BUDGET_RANGE]) * genuine.sum()
        )
        crowded, lowest, highest = ranked[np.minimum(counts.astype(int), len(ranked) - 1)]
        traces = loose.traces(bags).reshape(len(loose.rejection_thresholds), -1, 8)
        last = min(float(lowest), 0.0)
        if self._recipe.verify:
            # Hard objects get more candidates, and easy ones fewer.
            last = float(np.clip(np.quantile(traces[-1].max(axis=1), _WEAKEST), lowest, highest))
            # A crowd gets more still, if labelled objects would be lost without them.
            on_object = (truth.overlap >= RECOVERABLE_IOU) & genuine[regions.picture]
            best = _best_by_object(
                regions.picture[on_object], truth.rects[on_object], scores[on_object]
            )
            if len(best):
                last = float(
                    np.clip(np.quantile(best, _WEAKEST_IN_CROWDS), min(crowded, last), last)
                )
        if not self._recipe.cascade:
            thresholds = prune(traces[:, :0], last)
        elif not self._recipe.copies:
            thresholds = prune(traces, last)
        else:
            # New objects score lower than these, on the way as well as in the end. The false alarms
            # that pass show what such a path looks like.
            rows = np.flatnonzero(false & (scores >= last))[:5000]
            passed = loose.traces(samples[rows])
            passed += scores[rows] - passed[-1]
            thresholds = (
                prune(passed[..., None], last, _SPARED) if len(rows) else loose.rejection_thresholds
            )
        return loose.with_rejection_thresholds(thresholds), regions


def _best_by_object(picture: Array, objects: Array, scores: Array) -> Array:
    """The best score on each object, given each candidate's picture and the box that it lies on."""
    _, which = np.unique(np.column_stack([picture, objects]), axis=0, return_inverse=True)
    best = np.full(which.max(initial=-1) + 1, -np.inf)
    np.maximum.at(best, which.ravel(), scores)
    return best

"""Self-training: quick detectors find the objects that nobody labelled, for the final one to learn.

Each quick detector learns from positive and unlabelled data. A partly labelled scene gives it no
hard negatives, as those would be the very objects that it is to find. Its best detections there are
pseudo-labels for the next one, which may find twice as many.

For the final detector, the last pseudo-labels are objects, weaker detections are ignored, and the
rest is background.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from dotboost import _core
from dotboost.arrays import Flags, Floats, Indices
from dotboost.data.sample import Label
from dotboost.detector.train.examples import Example, cut_example
from dotboost.detector.train.learner import Learner, Setup
from dotboost.detector.train.mining import IGNORED_SHARE, on_negatives
from dotboost.detector.train.plan import Plan
from dotboost.detector.train.scenes import Scene, detect_in, found_rects
from dotboost.detector.train.symmetry import find_symmetries
from dotboost.detector.train.training_set import TrainingSet
from dotboost.geometry import boxes, rects
from dotboost.threads import parallel_map

# The most quick detectors, at full effort. They stop once the objects grow by less than this share.
_ROUNDS, _LEAST_GROWTH = 3, 0.1
# Their share of the networks' steps rises from the first to the second value between these numbers
# of labels. With more steps, a network learns a few labels by heart.
_SHARES_OF_STEPS, _LABEL_COUNTS = (0.15, 0.4), (30, 300)
# Their copies of each example, and the generated scenes that they mine.
_COPIES, _GENERATED = 20, 12
# The log odds from which a detection may become a pseudo-label, and from which it is ignored. With
# the first at 0, photos that hide no object get wrong pseudo-labels, and more in each round.
_SURE, _DOUBTFUL = 3.0, -6.0
# The most pseudo-labels for each label of their class, in the first round. Taken all at once,
# many are wrong, and the next detector repeats those.
_PER_LABEL = 2
# Deviations of log size: within a class that has one label, and of a quick detector's error.
_CLASS_DEVIATION, _DETECTION_DEVIATION = 0.3, 0.17
# A detection that overlaps a labelled object this much is that object.
_SAME_OBJECT_IOU = 0.4


@dataclass(frozen=True, eq=False)
class _Found:
    """Detections that no label accounts for."""

    # For each, which of the scenes it is in.
    scene: Indices
    rects: Floats
    class_id: Indices
    scores: Floats

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(own).values() for own in parts), strict=True)))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))


def self_trained(setup: Setup, generated: list[Scene], rng: np.random.Generator) -> Setup:
    """The setup with its partly labelled scenes completed, by detectors that learn in turn."""
    labels = [example.label for example in setup.training_set.examples]
    taught, known = setup, len(labels)
    for number in range(int(np.ceil(_ROUNDS * min(1, setup.recipe.effort)))):
        detector = _quick_detector(taught, len(labels), generated[:_GENERATED], rng)
        found = _with_size_prior(_unlabelled_objects(detector, setup), setup.training_set)
        sure = _best(found, labels, _PER_LABEL * 2**number)
        taught = _with_objects(setup, found[sure], rng)
        before, known = known, len(labels) + int(sure.sum())
        if known < (1 + _LEAST_GROWTH) * before:
            break
    doubtful = found[~sure & (found.scores >= _DOUBTFUL)]
    scenes = [
        replace(
            scene,
            ignore=np.vstack([scene.ignore, rects.bounds(doubtful.rects[doubtful.scene == index])]),
            unlabelled_classes=frozenset(),
        )
        for index, scene in enumerate(taught.training_set.scenes)
    ]
    return replace(taught, training_set=replace(taught.training_set, scenes=scenes))


def _quick_detector(
    setup: Setup, labels: int, generated: list[Scene], rng: np.random.Generator
) -> _core.Detector:
    recipe = replace(setup.recipe, rounds=setup.recipe.rounds[:2], copies=_COPIES, effort=1.0)
    setup = replace(setup, recipe=replace(recipe, verify=True), weights=None)
    scenes = setup.training_set.scenes + generated
    copies = setup.augmented(scenes, rng)
    share = float(np.interp(np.log(labels), np.log(_LABEL_COUNTS), _SHARES_OF_STEPS))
    learner, every = Learner(setup, copies, rng), np.ones(len(copies), bool)
    return learner.learn(every, scenes, share, "Finding unlabelled objects:").build()


def _unlabelled_objects(detector: _core.Detector, setup: Setup) -> _Found:
    """What the detector finds of the classes that each scene leaves open."""

    def search(job: tuple[int, Scene]) -> _Found:
        index, scene = job
        found = detect_in(detector, scene)
        xyxy, own, class_id = found.xyxy, found_rects(found), found.class_id
        new = np.isin(class_id, list(scene.unlabelled_classes)) & ~on_negatives(xyxy, scene)
        new &= rects.nearest(own, scene.rects)[0] < _SAME_OBJECT_IOU
        new &= boxes.nearest(xyxy, scene.ignore, boxes.share_inside)[0] < IGNORED_SHARE
        return _Found(np.full(len(own), index), own, class_id, found.confidence)[new]

    scenes = setup.training_set.scenes
    partial = [job for job in enumerate(scenes) if job[1].unlabelled_classes]
    return _Found.joined(list(parallel_map(search, partial)))


def _with_size_prior(found: _Found, given: TrainingSet) -> _Found:
    """The scores and sizes under a log-normal prior on each class's size, fitted to its labels.

    A scan has far more small windows than large ones, and a network of few examples takes a part
    for the whole. So small boxes are enlarged towards the labels' size. Large ones stay.
    """
    centres, extents, angles = rects.parts(found.rects)
    zooms, odds = np.ones(len(centres), np.float32), np.full(len(centres), -np.inf)
    for class_id in {example.label.class_id for example in given.examples}:
        labelled = np.array([e.label.box for e in given.examples if e.label.class_id == class_id])
        logs, rows = np.log(boxes.sizes(labelled) / given.shrink), found.class_id == class_id
        variance = logs.var() + _CLASS_DEVIATION**2 / len(logs)
        errors = np.log(boxes.sizes(rects.bounds(found.rects[rows]))) - logs.mean()
        pull = errors / (variance + _DETECTION_DEVIATION**2)
        odds[rows] = -0.5 * errors * pull
        zooms[rows] = np.exp(np.maximum(0, -pull) * _DETECTION_DEVIATION**2)
    resized = rects.around(centres, extents * zooms[:, None], angles)
    return replace(found, rects=resized, scores=found.scores + odds)


def _best(found: _Found, labels: Sequence[Label], per_label: int) -> Flags:
    """The sure detections of each class, up to so many for each of its labels."""
    best = np.zeros(len(found.scores), bool)
    order = np.argsort(-found.scores, kind="stable")
    for class_id, count in enumerate(np.bincount([label.class_id for label in labels])):
        best[order[found.class_id[order] == class_id][: per_label * count]] = True
    return best & (found.scores >= _SURE)


def _with_objects(setup: Setup, found: _Found, rng: np.random.Generator) -> Setup:
    """The setup with these as objects of their scenes, and as examples as far as there is room."""
    given = setup.training_set
    scenes = [
        replace(
            scene,
            rects=np.vstack([scene.rects, found.rects[found.scene == index]]),
            class_id=np.concatenate([scene.class_id, found.class_id[found.scene == index]]),
        )
        for index, scene in enumerate(given.scenes)
    ]
    room = max(0, setup.plan.copies - len(given.examples))
    examples = given.examples + [
        _example(scenes[found.scene[row]], found.rects[row], int(found.class_id[row]), setup.plan)
        for row in rng.permutation(len(found.scores))[:room]
    ]
    taught = replace(given, examples=examples, scenes=scenes)
    return replace(setup, training_set=taught, symmetries=find_symmetries(examples, setup.recipe))


def _example(scene: Scene, rect: Floats, class_id: int, plan: Plan) -> Example:
    outline = [rects.shapes(rect)] if plan.oriented else None
    label, source = Label(rects.bounds(rect), class_id, outline=outline), ("", -1, scene.photo)
    return cut_example(scene.pixels, label, plan.oriented, plan.example_pixels, 1, source)

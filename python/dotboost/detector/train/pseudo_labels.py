"""Self-training: a first detector finds the objects that nobody labelled, for the next to learn.

In an image that is only partly labelled, a sure detection becomes an object, a doubtful one is
ignored, and the rest is background.
"""

from dataclasses import replace

import numpy as np

from dotboost import _core
from dotboost.data.sample import Label
from dotboost.detector.train.examples import Example, cut_example
from dotboost.detector.train.learner import Learner, Setup
from dotboost.detector.train.mining import on_negatives
from dotboost.detector.train.parts import DetectorParts
from dotboost.detector.train.plan import Plan
from dotboost.detector.train.scenes import Scene
from dotboost.detector.train.training_set import TrainingSet
from dotboost.geometry import boxes, rects
from dotboost.threads import parallel_map

# A detection that overlaps a labelled object this much is that object.
_SAME_OBJECT_IOU = 0.4
# Found objects never outnumber the labelled ones by more than this factor as examples.
_MOST_PER_LABEL = 20
# The log odds from which a detection is an object, and from which it is ignored.
_SURE, _DOUBTFUL = 2.0, -3.0
# The detectors that learn in turn, and the share of the networks' steps that each takes.
_ROUNDS, _SHARE_OF_STEPS = 2, 0.25


def self_trained(setup: Setup, generated: list[Scene], rng: np.random.Generator) -> Setup:
    """The setup with its partly labelled scenes completed, by detectors that learn in turn."""
    given = setup.training_set
    quick = replace(setup.recipe, pretrained=False, weights=None, verify=True)
    for _ in range(_ROUNDS):
        scenes = setup.training_set.scenes + generated
        copies = setup.augmented(scenes, rng)
        learner = Learner(replace(setup, recipe=quick), copies, rng)
        parts = learner.learn(
            np.ones(len(copies), bool), scenes, _SHARE_OF_STEPS, "Finding unlabelled objects:"
        )
        setup = replace(setup, training_set=pseudo_labelled(given, parts, setup.plan, rng))
    return setup


def pseudo_labelled(
    training_set: TrainingSet, parts: DetectorParts, plan: Plan, rng: np.random.Generator
) -> TrainingSet:
    """The training set with every scene fully labelled, by the user or else by this detector."""
    detector = parts.build()
    completed = list(
        parallel_map(lambda scene: _completed(scene, detector, plan), training_set.scenes)
    )
    found = [example for _, examples in completed for example in examples]
    chosen = rng.permutation(len(found))[
        : min(plan.copies, _MOST_PER_LABEL * len(training_set.examples))
    ]
    examples = training_set.examples + [found[index] for index in chosen]
    return replace(training_set, examples=examples, scenes=[scene for scene, _ in completed])


def _completed(scene: Scene, detector: _core.Detector, plan: Plan) -> tuple[Scene, list[Example]]:
    if not scene.unlabelled_classes:
        return scene, []
    xyxy, scores, class_id, turned = detector.detect_in(scene.pixels)
    found = xyxy if turned is None else rects.from_corners(turned[0])
    new = np.isin(class_id, list(scene.unlabelled_classes)) & ~on_negatives(xyxy, scene)
    new &= rects.nearest(found, scene.rects)[0] < _SAME_OBJECT_IOU
    sure = (
        new & (scores >= _SURE) & (boxes.nearest(xyxy, scene.ignore, boxes.share_inside)[0] < 0.5)
    )
    doubtful = new & ~sure & (scores >= _DOUBTFUL)
    labels = [
        Label(xyxy[row], int(class_id[row]), outline=None if turned is None else [turned[0][row]])
        for row in np.flatnonzero(sure)
    ]
    examples = [
        cut_example(
            scene.pixels, label, plan.oriented, plan.example_pixels, 1, ("", -1, scene.photo)
        )
        for label in labels
    ]
    completed = replace(
        scene,
        rects=np.vstack([scene.rects, found[sure]]),
        class_id=np.concatenate([scene.class_id, class_id[sure]]),
        ignore=np.vstack([scene.ignore, xyxy[doubtful]]),
        unlabelled_classes=frozenset(),
    )
    return completed, examples

"""From labelled pictures to a detector."""


import numpy as np

from dotboost import _core
from dotboost.data.dataset import Dataset
from dotboost.data.sample import Sample
from dotboost.detector.recipe import Recipe
from dotboost.detector.train.extra_scenes import distorted_scenes, generated_scenes
from dotboost.detector.train.folds import choose_folds
from dotboost.detector.train.gallery import gallery_of
from dotboost.detector.train.held_out import Fold, calibrated
from dotboost.detector.train.learner import Learner, Setup
from dotboost.detector.train.plan import plan_for
from dotboost.detector.train.pseudo_labels import self_trained
from dotboost.detector.train.symmetry import find_symmetries
from dotboost.detector.train.training_set import read_training_set
from dotboost.geometry import boxes
from dotboost.io.pixels import ValueRange
from dotboost.progress import Progress

# The networks' share of their steps before held-out photos are scored: for one fold, and for each
# of several.
_SHARE_OF_ONE_FOLD, _SHARE_PER_FOLD = 0.55, 0.3


def train(
    data: Dataset,
    recipe: Recipe,
    backgrounds: list[Sample],
    value_range: ValueRange | None,
    seed: int,
    progress: Progress | None,
) -> _core.Detector:
    """Learn from most of the photos, score the others, and then finish on them all."""
    rng = np.random.default_rng(seed)
    plan = plan_for(data, recipe)
    training_set = read_training_set(data, backgrounds, plan, value_range, rng, progress)
    symmetries = find_symmetries(training_set.examples, recipe)
    setup = Setup(recipe, plan, list(data.class_names), training_set, symmetries, progress)
    folds = choose_folds(training_set.scenes, len(data.class_names), rng)
    generated = generated_scenes(training_set, rng)
    if any(scene.unlabelled_classes for scene in training_set.scenes):
        setup = self_trained(setup, generated, rng)
    scenes = (
        setup.training_set.scenes
        + distorted_scenes(setup.training_set, setup.symmetry, rng)
        + generated
    )
    copies = setup.augmented(scenes, rng)

    held_out, learner = list[Fold](), Learner(setup, copies, rng)
    share = _SHARE_OF_ONE_FOLD if len(folds) == 1 else _SHARE_PER_FOLD * bool(folds)
    for number, held in enumerate(folds):
        usable = ~np.isin(copies.photo, list(held))
        if not usable.any():
            continue
        seen = [scene for scene in scenes if scene.photo not in held]
        unseen = [scene for scene in training_set.scenes if scene.photo in held]
        step = "Learning" if len(folds) == 1 else f"Fold {number + 1} of {len(folds)}:"
        learner = Learner(setup, copies, rng)
        known = np.bincount(copies.class_id[usable], minlength=len(data.class_names)) > 0
        held_out.append(Fold.of(learner.learn(usable, seen, share, step), unseen, known))
    if not recipe.verify:
        # A cascade's scores drift with each pass, so the calibration fits only one trained alike.
        learner = Learner(setup, copies, rng)
    parts = learner.learn(
        np.ones(len(copies), bool),
        scenes,
        1 - share,
        "Finishing" if folds else "Learning",
    )
    sizes = np.concatenate([boxes.sizes(scene.rects[:, :4]) for scene in training_set.scenes])
    parts, estimate = calibrated(parts, held_out, sizes)

    mirrored = [data.class_names[index] for index, own in symmetries.items() if own.mirror]
    return parts.enlarged(training_set.shrink).build(
        value_range=value_range,
        training={
            "recipe": recipe.for_saving(),
            "estimate": estimate,
            "mirrored": mirrored,
            "images": training_set.fingerprints,
        },
        gallery=gallery_of([own for own in training_set.examples if own.position >= 0], symmetries),
    )

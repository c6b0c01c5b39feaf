"""From labelled pictures to a detector."""

from dataclasses import replace

import numpy as np

from dotboost import _core
from dotboost.data.dataset import Dataset
from dotboost.data.sample import Sample
from dotboost.detector.recipe import Recipe
from dotboost.detector.train.augmentation import AugmentedSet
from dotboost.detector.train.extra_scenes import distorted_scenes, generated_scenes
from dotboost.detector.train.folds import Folds, choose_folds
from dotboost.detector.train.gallery import gallery_of
from dotboost.detector.train.held_out import (
    Fold,
    calibrated,
    trial_of,
    with_best_suppression,
)
from dotboost.detector.train.label_noise import without_overlooked
from dotboost.detector.train.learner import Learner, Setup
from dotboost.detector.train.parts import DetectorParts
from dotboost.detector.train.plan import enlarged, for_stacked, plan_for
from dotboost.detector.train.pretrained import read_weights
from dotboost.detector.train.pseudo_labels import self_trained
from dotboost.detector.train.scenes import Scene
from dotboost.detector.train.suppression import nearly_coincide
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
    weights = read_weights(recipe.weights) if recipe.pretrained else None
    plan = plan_for(data, recipe)
    training_set = read_training_set(data, backgrounds, plan, value_range, rng, progress)
    if nearly_coincide(training_set.scenes):
        plan = for_stacked(plan)
    symmetries = find_symmetries(training_set.examples, recipe)
    setup = Setup(recipe, plan, list(data.class_names), training_set, symmetries, progress, weights)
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

    parts, held_out = _cross_validated(setup, copies, scenes, training_set.scenes, folds, rng)
    parts, held_out = with_best_suppression(parts, held_out)
    sizes = np.concatenate([boxes.sizes(scene.rects[:, :4]) for scene in training_set.scenes])
    parts, estimate = calibrated(parts, held_out, sizes, folds.distinct)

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


def _cross_validated(
    setup: Setup,
    copies: AugmentedSet,
    scenes: list[Scene],
    as_labelled: list[Scene],
    folds: Folds,
    rng: np.random.Generator,
) -> tuple[DetectorParts, list[Fold]]:
    """The detector of all the photos, and one for each fold. The first fold sets their size.

    Folds are scored on the scenes `as_labelled` by the user, which hold no pseudo-labels.
    """
    held_out, learner, count = list[Fold](), None, len(folds.held_out)
    share = _SHARE_OF_ONE_FOLD if count == 1 else _SHARE_PER_FOLD
    for number, held in enumerate(folds.held_out):
        usable = ~np.isin(copies.photo, list(held))
        if not usable.any():
            continue
        seen = [scene for scene in scenes if scene.photo not in held]
        unseen = [scene for scene in as_labelled if scene.photo in held]
        known = np.bincount(copies.class_id[usable], minlength=len(setup.class_names)) > 0
        step = "Learning" if count == 1 else f"Fold {number + 1} of {count}:"
        learner = Learner(setup, copies, rng)
        fold = Fold.of(learner.learn(usable, seen, share, step), unseen, known)
        if setup.recipe.verify and not held_out:
            learned = [scene for scene in as_labelled if scene.photo not in held]
            trial = trial_of(fold, learned)
            photos = folds.distinct * len(np.unique(copies.photo))
            if larger := enlarged(setup.plan, trial, photos, len(setup.training_set.examples)):
                setup = replace(setup, plan=larger)
                fold = replace(fold, parts=learner.learn_verifier(larger))
        if setup.recipe.verify:
            scenes = without_overlooked(scenes, fold)
        if setup.recipe.pretrained:
            fold = replace(fold, parts=learner.learn_last_stage(fold.parts))
        held_out.append(fold)

    # A cascade's scores drift with each pass, so without a verifier the calibration fits only one
    # that is trained alike.
    if learner is None or not setup.recipe.verify:
        learner, share = Learner(setup, copies, rng), 0
    step = "Finishing" if held_out else "Learning"
    parts = learner.learn(np.ones(len(copies), bool), scenes, 1 - share, step)
    return learner.learn_last_stage(parts), held_out

"""From labelled pictures to a detector's parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dotboost.arrays import Flags
from dotboost.data.dataset import Dataset
from dotboost.data.sample import Sample
from dotboost.detector.estimate import Estimate
from dotboost.detector.recipe import Recipe
from dotboost.detector.train import verifier
from dotboost.detector.train.assembly import Assembly, Overlap, Stage
from dotboost.detector.train.augmentation import Copies, plain_copies, varied_copies
from dotboost.detector.train.bootstrapping import CascadeLearner
from dotboost.detector.train.calibration import calibrate, choose_held_out
from dotboost.detector.train.extra_scenes import extra_scenes
from dotboost.detector.train.gallery import gallery_of
from dotboost.detector.train.mining import CANDIDATE_OVERLAP
from dotboost.detector.train.regions import Places
from dotboost.detector.train.scenes import Scene
from dotboost.detector.train.symmetry import Symmetry, find_symmetries, shared
from dotboost.detector.train.training_set import Material, read_material
from dotboost.detector.transfer import Gallery
from dotboost.detector.windows import REACH, choose_aspects
from dotboost.dot.cascade import Window
from dotboost.geometry import boxes
from dotboost.io.pixels import ValueRange
from dotboost.progress import Progress, counted

# The verifier's share of training before the held-out photos are scored and join the rest.
_FIRST_SHARE = 0.55


@dataclass(frozen=True, eq=False)
class Trained:
    assembly: Assembly
    material: Material
    symmetries: dict[int, Symmetry]
    threshold: float
    estimate: Estimate | None
    gallery: Gallery


def train(
    data: Dataset,
    recipe: Recipe,
    backgrounds: list[Sample],
    value_range: ValueRange | None,
    seed: int,
    progress: Progress | None,
) -> Trained:
    """Learn from most of the photos, calibrate on the others, then finish on them all."""
    rng = np.random.default_rng(seed)
    pixels = _object_pixels(recipe)
    material = read_material(data, backgrounds, pixels, value_range, rng, progress)
    symmetries = find_symmetries(material.examples, recipe)
    held = choose_held_out(material.scenes)
    scenes = material.scenes + extra_scenes(material, shared(symmetries), rng)
    seen = [scene for scene in scenes if scene.photo not in held]
    if recipe.copies:
        copies = varied_copies(material.examples, seen, symmetries, recipe.copies, pixels, rng)
    else:
        copies = plain_copies(material.examples, symmetries)

    learner = _Learner(material, copies, len(data.class_names), shared(symmetries), recipe, rng)
    calibration, threshold, estimate = (1.0, 0.0), 0.5, None
    if held:
        assembly = learner.learn(
            ~np.isin(copies.photo, list(held)), seen, _FIRST_SHARE, "Learning", progress
        )
        unseen = [scene for scene in material.scenes if scene.photo in held]
        calibration, threshold, estimate = calibrate(assembly, unseen, material.min_size)
    everything = np.ones(len(copies), bool)
    share, step = (1 - _FIRST_SHARE, "Finishing") if held else (1, "Learning")
    assembly = learner.learn(everything, scenes, share, step, progress)
    cascades = [cascade.enlarged(material.shrink) for cascade in assembly.cascades]
    assembly = replace(assembly, cascades=cascades, calibration=calibration)
    gallery = gallery_of(material.examples, symmetries)
    return Trained(assembly, material, symmetries, threshold, estimate, gallery)


def _object_pixels(recipe: Recipe) -> float:
    """The size at which the most demanding part of the model looks at an object."""
    scanned = recipe.window_cells**0.5 * recipe.search().strides[-1]
    return max(scanned, verifier.LOOK.design.object_pixels if recipe.verify else 0)


class _Learner:
    """The cascades and the verifier in training."""

    def __init__(
        self,
        material: Material,
        copies: Copies,
        classes: int,
        symmetry: Symmetry,
        recipe: Recipe,
        rng: np.random.Generator,
    ) -> None:
        self._copies, self._classes, self._recipe = copies, classes, recipe
        self._overlap = _allowed_overlap(material.scenes)
        self._verifier = (
            verifier.VerifierLearner(copies, classes, symmetry, rng) if recipe.verify else None
        )
        # With a verifier to name them, all classes share the cascades.
        groups = [None] if recipe.verify else np.unique(copies.class_id).tolist()
        aspects = boxes.aspects(copies.places.xyxy)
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
                    (CascadeLearner(window, group, material, shaped, rng), members)
                )

    def learn(
        self,
        usable: Flags,
        scenes: Sequence[Scene],
        share: float,
        step: str,
        progress: Progress | None,
    ) -> Assembly:
        """Train on the usable copies and these scenes, for a share of the verifier's course."""
        ready = [
            (learner, rows & usable) for learner, rows in self._cascades if (rows & usable).any()
        ]
        jobs = counted(ready, len(ready), f"{step} templates", progress)
        cascades, found = zip(
            *(learner.learn(self._copies[rows], scenes) for learner, rows in jobs), strict=True
        )
        classes = [learner.only_class or 0 for learner, _ in ready]
        assembly = Assembly(
            self._recipe, self._classes, list(cascades), classes, self._overlap, [], []
        )
        if self._verifier is None:
            return assembly

        def report(done: float) -> None:
            if progress:
                progress(f"{step} the verifier", done)

        picture, xyxy = (
            np.concatenate([f.picture for f in found]),
            np.vstack([f.xyxy for f in found]),
        )
        candidates = Places(found[0].pictures, picture, xyxy)[np.argsort(picture, kind="stable")]
        effort = share * self._recipe.effort
        networks = self._verifier.learn(self._copies[usable], scenes, candidates, effort, report)
        return replace(
            assembly, overlap=CANDIDATE_OVERLAP, networks=networks, stages=stages(self._overlap)
        )


def stages(overlap: Overlap) -> list[Stage]:
    """The glance, the close look, and a second close look at the boxes that it moved."""
    return [
        Stage(0, 0.3, -1.5, 8, (0.6, 1.1)),
        Stage(1, 0.55, -3.5, 5, (0.6, 1.1)),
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
    return float(np.clip(iou + 0.1, 0.35, 0.6)), float(np.clip(cover + 0.15, 0.7, 1.1))

"""More background to mine: the scenes distorted, and generated pictures of other kinds."""

from dataclasses import replace

import numpy as np

from dotboost import _core
from dotboost.data.backgrounds import background
from dotboost.detector.train.scenes import UNSURE, Scene, whole_image
from dotboost.detector.train.symmetry import Symmetry
from dotboost.detector.train.training_set import TrainingSet
from dotboost.geometry import rects
from dotboost.geometry.warping import warped
from dotboost.io.pixels import with_channels
from dotboost.threads import parallel_map

# The scenes should hold this many squares of the smallest object's size.
_WANTED_AREAS = 12_000
# Limits on the distorted scenes: in all, for each real one, and in pixels.
_MOST_DISTORTED, _MOST_PER_SCENE, _MOST_PIXELS = 200, 10, 25e6
# A distorted scene is tilted by up to this many degrees, and zoomed by this range of logarithms.
_TILT_DEGREES, _LOG_ZOOMS = 20, (-0.15, 0.55)
_GENERATED = 42
# A generated picture's side is this many of the smallest objects, within a range of pixels.
_OBJECTS_ACROSS, _SIDES = 12, (160, 384)


def distorted_scenes(
    training_set: TrainingSet, symmetry: Symmetry, rng: np.random.Generator
) -> list[Scene]:
    """The scenes zoomed and tilted, if they hold little background."""
    scenes = training_set.scenes
    mean_area = np.mean([scene.area for scene in scenes])
    lacking = min(_WANTED_AREAS * training_set.min_size**2 - mean_area * len(scenes), _MOST_PIXELS)
    most = min(_MOST_DISTORTED, _MOST_PER_SCENE * len(scenes))

    def make(job: tuple[int, np.random.Generator]) -> Scene:
        return _distorted(scenes[job[0] % len(scenes)], symmetry, job[1])

    return list(
        parallel_map(make, enumerate(rng.spawn(int(np.clip(lacking / mean_area, 0, most)))))
    )


def generated_scenes(training_set: TrainingSet, rng: np.random.Generator) -> list[Scene]:
    """Pictures unlike the user's, so that the detector finds nothing in scenes of other kinds."""
    side = int(np.clip(_OBJECTS_ACROSS * training_set.min_size, *_SIDES))

    def make(job: tuple[int, np.random.Generator]) -> Scene:
        picture = background(*job, side, training_set.min_size)
        return Scene(_core.Pyramid(with_channels(picture, 3 if training_set.colour else 1)))

    return list(parallel_map(make, enumerate(rng.spawn(_GENERATED))))


def _distorted(scene: Scene, symmetry: Symmetry, rng: np.random.Generator) -> Scene:
    turn = symmetry.draw(rng, rng.uniform(-_TILT_DEGREES, _TILT_DEGREES))
    linear, size = turn * np.exp(rng.uniform(*_LOG_ZOOMS, 2)), np.array(scene.pixels.size)
    shift = size / 2 - linear @ (size * rng.uniform(0.35, 0.65, 2))
    objects, ignore, negatives = (
        rects.transformed(own, linear, shift)
        for own in (scene.rects, scene.ignore, scene.negatives)
    )
    return replace(
        scene,
        pixels=_core.Pyramid(warped(whole_image(scene), linear, shift, size)),
        rects=rects.clipped(objects, size),
        class_id=np.full(len(objects), UNSURE),
        ignore=ignore,
        negatives=negatives,
        genuine=False,
    )

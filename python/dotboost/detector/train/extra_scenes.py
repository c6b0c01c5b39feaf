"""More background to mine, where a data set has little."""

import numpy as np

from dotboost import _core
from dotboost.arrays import Floats
from dotboost.data.clutter import clutter
from dotboost.detector.train.scenes import UNSURE, Scene, whole_image
from dotboost.detector.train.symmetry import Symmetry
from dotboost.detector.train.training_set import TrainingSet
from dotboost.geometry import boxes
from dotboost.geometry.warping import warped
from dotboost.io.pixels import with_channels
from dotboost.threads import parallel_map

# The scenes should hold this many squares of the smallest object's size.
_WANTED_AREAS = 12_000
_MOST_EXTRA_SCENES, _MOST_EXTRA_PIXELS = 200, 25e6


def extra_scenes(
    training_set: TrainingSet, symmetry: Symmetry, rng: np.random.Generator
) -> list[Scene]:
    """The scenes zoomed and tilted, and generated clutter."""
    scenes = training_set.scenes
    mean_area = np.mean([scene.area for scene in scenes])
    lacking = min(
        _WANTED_AREAS * training_set.min_size**2 - mean_area * len(scenes), _MOST_EXTRA_PIXELS
    )
    count = int(np.clip(lacking / mean_area, 0, min(_MOST_EXTRA_SCENES, 10 * len(scenes))))
    side = int(np.clip(8 * training_set.min_size, 256, 512))

    def make(job: tuple[int, np.random.Generator]) -> Scene:
        index, rng = job
        if index < count:
            return _distorted(scenes[index % len(scenes)], symmetry, rng)
        return Scene(
            _core.Pyramid(with_channels(clutter(rng, side, side), 3 if training_set.colour else 1))
        )

    cluttered = int(np.clip(200 / len(scenes), 4, 16))
    return list(parallel_map(make, enumerate(rng.spawn(count + cluttered))))


def _distorted(scene: Scene, symmetry: Symmetry, rng: np.random.Generator) -> Scene:
    linear = symmetry.draw(rng, rng.uniform(-20, 20)) * np.exp(rng.uniform(-0.15, 0.55, 2))
    size = np.array(scene.pixels.size)
    shift = size / 2 - linear @ (size * rng.uniform(0.35, 0.65, 2))

    def moved(xyxy: Floats) -> Floats:
        extent = np.sqrt(boxes.sides(xyxy) ** 2 @ linear.T**2)
        return boxes.around(boxes.centres(xyxy) @ linear.T + shift, extent)

    pixels = _core.Pyramid(warped(whole_image(scene), linear, shift, size))
    xyxy = boxes.clipped(moved(scene.xyxy), size)
    return Scene(pixels, xyxy, np.full(len(xyxy), UNSURE), moved(scene.ignore), scene.photo)

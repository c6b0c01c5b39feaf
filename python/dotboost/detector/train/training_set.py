"""What training keeps of the user's pictures, each read once: its examples, and scenes to mine.

Everything here is at the *working scale*: the pictures are halved for as long as the smallest
object keeps enough pixels. With the limits below, memory does not grow with the data.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dotboost import _core
from dotboost.arrays import Bytes, Floats
from dotboost.data.dataset import Dataset, no_usable_box
from dotboost.data.fingerprints import fingerprint
from dotboost.data.reading import SampleReader
from dotboost.data.sample import Sample
from dotboost.detector.train.examples import Example, cut_example, rect_of
from dotboost.detector.train.mosaics import mosaic_photos, mosaics
from dotboost.detector.train.plan import Plan
from dotboost.detector.train.scenes import Scene, whole_image
from dotboost.errors import DotboostWarning
from dotboost.geometry import boxes, rects
from dotboost.io.pixels import ValueRange, with_channels
from dotboost.progress import Progress, counted
from dotboost.threads import parallel_map

# Each example takes about 60 kB. The limit is shared among the classes, but none gets fewer than
# the second number.
_MOST_EXAMPLES, _FEWEST_PER_CLASS = 5000, 50
_MOST_SCENE_BYTES = 600e6
_MOST_SCENE_PIXELS = 1.5e6
# A pyramid's coarser octaves add a third to its finest.
_PYRAMID_FACTOR = 4 / 3
# A picture with fewer of the smallest objects across than this is too small to scan by itself.
_SMALL_PICTURE = 3
# An object of which a scene shows less than this share is ignored there.
_SHOWN = 0.9


@dataclass(frozen=True, eq=False)
class TrainingSet:
    examples: list[Example]
    scenes: list[Scene]
    # The smallest object to search for, at the working scale.
    min_size: float
    # Pixels of the user's pictures in one of the working scale.
    shrink: int
    colour: bool
    fingerprints: list[str]


class _Photo(NamedTuple):
    scene: Scene
    examples: list[Example]
    fingerprint: str
    # True if it is all object or too small to scan; and if the scene is only a part of it.
    small: bool
    cropped: bool


def read_training_set(
    data: Dataset,
    backgrounds: list[Sample],
    plan: Plan,
    value_range: ValueRange | None,
    rng: np.random.Generator,
    progress: Progress | None,
) -> TrainingSet:
    """Read the pictures, in random order. One that cannot be read is named and skipped."""
    samples = [*data, *backgrounds]
    firsts = np.cumsum([0] + [len(sample.objects) for sample in samples]).tolist()
    shrink = 2 ** max(0, int(np.log2(plan.min_size / plan.object_pixels)))
    shares, reader = _share_of_each_class(samples), SampleReader(value_range)
    every_class = frozenset(range(len(data.class_names)))

    def read(job: tuple[int, np.random.Generator]) -> _Photo | None:
        photo, rng = job
        if not (opened := reader.read(samples[photo])):
            return None
        pixels, sample = opened
        pyramid = _core.Pyramid(_grey_if_colourless(pixels), shrink)
        examples = [
            cut_example(
                pyramid,
                label,
                plan.oriented,
                plan.example_pixels,
                shrink,
                (sample.name, position, photo),
            )
            for position, given in enumerate(samples[photo].objects, firsts[photo])
            if rng.random() < shares[given.class_id]
            for label in replace(sample, labels=[given]).repaired(pyramid.size)[0].labels
        ]
        small = np.prod(pyramid.size) < (_SMALL_PICTURE * plan.min_size) ** 2 and not sample.objects
        small = small or any(example.tight for example in examples)
        unlabelled = sample.unlabelled_classes if sample.complete else every_class
        scene = _scene(pyramid, sample, plan.oriented, shrink, rng)
        scene = replace(scene, photo=photo, unlabelled_classes=unlabelled)
        cropped = scene.area < np.prod(np.array(pyramid.size) // shrink)
        return _Photo(scene, examples, fingerprint(pixels), bool(small), bool(cropped))

    jobs = zip(rng.permutation(len(samples)).tolist(), rng.spawn(len(samples)), strict=True)
    examples: list[Example] = []
    kept: list[_Photo] = []
    fingerprints, room = [], _MOST_SCENE_BYTES
    for photo in filter(
        None, counted(parallel_map(read, jobs), len(samples), "Reading images", progress)
    ):
        examples += photo.examples
        fingerprints.append(photo.fingerprint)
        if room > 0:
            kept.append(photo)
            room -= photo.scene.area * photo.scene.pixels.channels * _PYRAMID_FACTOR
    reader.warn()
    if not examples:
        raise no_usable_box(data)
    _warn_of_limits(
        len(examples) if (shares < 1).any() else None, firsts[-1], kept, len(fingerprints)
    )

    crops = [photo.scene for photo in kept if photo.small]
    scenes = [photo.scene for photo in kept if not photo.small] + mosaics(crops, rng)
    colour = any(example.image.shape[2] == 3 for example in examples)
    if not colour:
        scenes = [_in_grey(scene) for scene in scenes]
    mosaic_of = mosaic_photos(crops)
    examples = [replace(e, photo=mosaic_of.get(e.photo, e.photo)) for e in examples]
    return TrainingSet(
        examples, scenes, plan.min_size / shrink, shrink, colour, sorted(set(fingerprints))
    )


def _warn_of_limits(
    examples: int | None, objects: int, kept: Sequence[_Photo], images: int
) -> None:
    """Say what was left out. `examples` is None if every object is one."""
    cropped = sum(photo.cropped for photo in kept)
    limits = [
        f"a random {examples} of the {objects} objects as examples" * (examples is not None),
        f"the background of {len(kept)} of the {images} images" * (len(kept) < images),
        f"{_MOST_SCENE_PIXELS / 1e6:g} megapixels of the background in {cropped} large images"
        * bool(cropped),
    ]
    if any(limits):
        text = f"to bound its memory, training uses only {', and '.join(filter(None, limits))}"
        warnings.warn(text, DotboostWarning, stacklevel=5)


def _share_of_each_class(samples: Sequence[Sample]) -> Floats:
    """The share of each class's objects to keep as examples. Rare classes keep all of theirs."""
    counts = np.bincount(np.concatenate([sample.class_id for sample in samples]))
    # The largest quota for each class that keeps the total within the limit.
    ordered = np.sort(counts)
    quota = ((_MOST_EXAMPLES - np.cumsum(ordered) + ordered) / np.arange(len(counts), 0, -1)).max()
    return max(quota, _FEWEST_PER_CLASS) / np.maximum(counts, 1)


def _grey_if_colourless(pixels: Bytes) -> Bytes:
    def colourless(part: Bytes) -> bool:
        return bool((part[..., 1:] == part[..., :1]).all())

    grey = pixels.ndim == 3 and colourless(pixels[::16, ::16]) and colourless(pixels)
    return with_channels(pixels, 1) if grey else pixels


def _in_grey(scene: Scene) -> Scene:
    if scene.pixels.channels == 1:
        return scene
    return replace(scene, pixels=_core.Pyramid(with_channels(whole_image(scene), 1)))


def _scene(
    pyramid: _core.Pyramid, sample: Sample, oriented: bool, shrink: int, rng: np.random.Generator
) -> Scene:
    """The picture at the working scale; of a very large one, a part around one of its objects."""
    full = np.maximum(1, np.array(pyramid.size) // shrink)
    size = np.maximum(1, full * min(1, np.sqrt(_MOST_SCENE_PIXELS / full.prod()))).astype(int)
    objects = np.reshape([rect_of(label, oriented) for label in sample.objects], (-1, 4 + oriented))
    if shrink == 1 and (size == full).all():
        return Scene(
            pyramid,
            objects.astype(np.float32),
            sample.class_id,
            sample.ignore,
            genuine=True,
            negatives=sample.negatives,
        )
    centres = boxes.centres(sample.xyxy) / shrink
    middle = rng.choice(centres) if len(centres) else rng.uniform(0, full)
    origin = np.clip(middle - size * rng.uniform(0.3, 0.7, 2), 0, full - size).round()
    pixels = _core.Pyramid(
        pyramid.crop(np.concatenate([origin, origin + size]) * shrink, size.tolist())
    )
    objects, upright, ignore, negatives = (
        rects.moved(own, 1 / shrink, -origin)
        for own in (objects, sample.xyxy, sample.ignore, sample.negatives)
    )
    shown = boxes.share_inside(upright, np.array([0, 0, *size])) > _SHOWN
    ignore = boxes.clipped(np.vstack([ignore, upright[~shown]]), size)
    objects, ignore = rects.clipped(objects[shown], size), ignore[boxes.areas(ignore) > 0]
    return Scene(pixels, objects, sample.class_id[shown], ignore, genuine=True, negatives=negatives)

"""What training keeps of the user's pictures, each read once: its examples, and scenes to mine.

Everything here is at the *working scale*: the pictures are halved for as long as the smallest
object keeps enough pixels. With the limits below, memory does not grow with the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dotboost import _core
from dotboost.arrays import Bytes, Floats
from dotboost.data.dataset import Dataset, no_usable_box, warn_of_repairs
from dotboost.data.fingerprints import fingerprint
from dotboost.data.sample import Label, Sample
from dotboost.detector.train.mosaics import mosaic_photos, mosaics, reflected
from dotboost.detector.train.scenes import Scene, whole_image
from dotboost.geometry import boxes
from dotboost.io.pixels import ValueRange, with_channels
from dotboost.progress import Progress, counted
from dotboost.threads import parallel_map

_MOST_EXAMPLES = 2000
_MOST_SCENE_BYTES = 350e6
_MOST_SCENE_PIXELS = 1.5e6
_SMALLEST_SEARCH = 6.0


@dataclass(frozen=True, eq=False)
class Example:
    """One object with its surroundings."""

    image: Bytes
    box: Floats
    label: Label
    name: str
    # Its place among all the objects of the training data.
    position: int
    photo: int
    # True if its picture was all object, so that its surroundings are not real.
    tight: bool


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


def read_training_set(
    data: Dataset,
    backgrounds: list[Sample],
    object_pixels: float,
    value_range: ValueRange | None,
    rng: np.random.Generator,
    progress: Progress | None,
) -> TrainingSet:
    """Read the pictures. `object_pixels` is the size at which the model looks at an object."""
    samples = [*data, *backgrounds]
    order = rng.permutation(len(samples))
    firsts = np.cumsum([0] + [len(sample.objects) for sample in samples])[order]
    samples = [samples[index] for index in order]
    labelled = [sample.repaired(None)[0] for sample in samples]
    min_size = _smallest_size(labelled, data)
    shrink = 2 ** max(0, int(np.log2(min_size / object_pixels)))
    wanted = _share_of_each_class(labelled)
    room = _MOST_SCENE_BYTES
    fingerprints = [""] * len(samples)

    def read(job: tuple[int, np.random.Generator]) -> tuple[int, Scene, list[Example], bool]:
        photo, rng = job
        pixels, sample, faults = samples[photo].read(value_range)
        fingerprints[photo] = fingerprint(pixels)
        pyramid = _core.Pyramid(_grey_if_colourless(pixels), shrink)
        examples = []
        for position, given in enumerate(samples[photo].objects, firsts[photo]):
            if given.class_id < len(wanted) and rng.random() < wanted[given.class_id]:
                for label in replace(sample, labels=[given]).repaired(pyramid.size)[0].labels:
                    tight = bool((boxes.sides(label.box) > 0.9 * np.array(pyramid.size)).all())
                    image, box = _surroundings(
                        pyramid, label.box, 1.5 * object_pixels, shrink, tight
                    )
                    examples.append(Example(image, box, label, sample.name, position, photo, tight))
        small = pixels.shape[0] * pixels.shape[1] < (3 * min_size) ** 2 and not sample.objects
        small |= any(example.tight for example in examples)
        return faults, _scene(pyramid, sample, shrink, photo, rng), examples, small

    jobs = enumerate(rng.spawn(len(samples)))
    results = counted(parallel_map(read, jobs), len(samples), "Reading images", progress)
    examples: list[Example] = []
    scenes: list[Scene] = []
    crops: list[Scene] = []
    repairs = []
    for sample, (faults, scene, own, small) in zip(samples, results, strict=True):
        repairs.append((sample.name, faults))
        examples += own
        if room > 0:
            (crops if small else scenes).append(scene)
            room -= scene.area * scene.pixels.channels * 4 / 3
    warn_of_repairs(sorted(repairs))
    if not examples:
        raise no_usable_box(data)
    colour = any(example.image.shape[2] == 3 for example in examples)
    scenes += mosaics(crops, rng)
    if not colour:
        scenes = [_in_grey(scene) for scene in scenes]
    mosaic_of = mosaic_photos(crops)
    examples = [replace(e, photo=mosaic_of.get(e.photo, e.photo)) for e in examples]
    return TrainingSet(
        examples, scenes, min_size / shrink, shrink, colour, sorted(set(fingerprints))
    )


def _smallest_size(samples: Sequence[Sample], data: Dataset) -> float:
    """A margin below the smallest box that is not a stray; wider when there are few to go by."""
    if not any(sample.objects for sample in samples):
        raise no_usable_box(data)
    sizes = np.concatenate([boxes.sizes(sample.xyxy) for sample in samples])
    class_id = np.concatenate([sample.class_id for sample in samples])
    smallest = np.inf
    for own in (sizes[class_id == index] for index in np.unique(class_id)):
        usual = own[own >= 0.5 * np.quantile(own, 0.1, method="higher")]
        smallest = min(smallest, usual.min() * np.clip(1 - 0.6 / np.sqrt(len(own)), 0.6, 0.9))
    return max(_SMALLEST_SEARCH, float(smallest))


def _share_of_each_class(samples: Sequence[Sample]) -> Floats:
    """The share of each class's objects to keep as examples. Rare classes keep all of theirs."""
    counts = np.bincount(np.concatenate([sample.class_id for sample in samples]))
    quota = max(50, _MOST_EXAMPLES / np.count_nonzero(counts))
    return quota / np.maximum(counts, 1)


def _grey_if_colourless(pixels: Bytes) -> Bytes:
    def colourless(part: Bytes) -> bool:
        return bool((part[..., 1:] == part[..., :1]).all())

    grey = pixels.ndim == 3 and colourless(pixels[::16, ::16]) and colourless(pixels)
    return with_channels(pixels, 1) if grey else pixels


def _in_grey(scene: Scene) -> Scene:
    if scene.pixels.channels == 1:
        return scene
    return replace(scene, pixels=_core.Pyramid(with_channels(whole_image(scene), 1)))


def _surroundings(
    pyramid: _core.Pyramid, box: Floats, pixels: float, shrink: int, tight: bool
) -> tuple[Bytes, Floats]:
    """A box and what lies around it, shrunk to a size of at most `pixels`; and the box in that."""
    size, extent = float(boxes.sizes(box)), boxes.sides(box)
    step = max(shrink, size / pixels)
    reach = np.ceil((0.4 * extent + 0.4 * size) / step)
    origin = np.floor(box[:2] / step - reach)
    shape = np.ceil(extent / step + 2 * reach + 1).astype(int)
    image = pyramid.crop(np.concatenate([origin, origin + shape]) * step, shape.tolist())
    box = (box / step - np.tile(origin, 2)).astype(np.float32)
    if tight:
        # The streaks of a repeated edge would start exactly at the box, and give it away.
        first, end = np.floor(box[:2] + 0.5).astype(int), np.floor(box[2:] + 0.5).astype(int)
        end = np.maximum(end, first + 1)
        image = reflected(image[first[1] : end[1], first[0] : end[0]], first, shape - end)
    return image, box


def _scene(
    pyramid: _core.Pyramid, sample: Sample, shrink: int, photo: int, rng: np.random.Generator
) -> Scene:
    """The picture at the working scale; of a very large one, a part around one of its objects."""
    full = np.maximum(1, np.array(pyramid.size) // shrink)
    size = np.maximum(1, full * min(1, np.sqrt(_MOST_SCENE_PIXELS / full.prod()))).astype(int)
    xyxy: Floats = sample.xyxy / shrink
    ignore: Floats = sample.ignore / shrink
    if shrink == 1 and (size == full).all():
        return Scene(pyramid, xyxy, sample.class_id, ignore, photo, genuine=True)
    middle = rng.choice(boxes.centres(xyxy)) if len(xyxy) else rng.uniform(0, full)
    origin = np.clip(middle - size * rng.uniform(0.3, 0.7, 2), 0, full - size).round()
    region = np.concatenate([origin, origin + size])
    pixels = _core.Pyramid(pyramid.crop(region * shrink, size.tolist()))
    inside = boxes.share_inside(xyxy, region) > 0.9
    xyxy, ignore = (boxes.clipped(part - np.tile(origin, 2), size) for part in (xyxy, ignore))
    ignore = np.vstack([ignore, xyxy[~inside]])
    ignore = ignore[boxes.areas(ignore) > 0]
    return Scene(pixels, xyxy[inside], sample.class_id[inside], ignore, photo, genuine=True)

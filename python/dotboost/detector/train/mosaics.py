"""Scenes made of crops: pictures that are all object, or too small to scan."""

from collections.abc import Sequence

import numpy as np

from dotboost import _core
from dotboost.arrays import Bytes, Indices
from dotboost.data.clutter import clutter
from dotboost.detector.train.scenes import Scene, whole_image
from dotboost.geometry import rects
from dotboost.io.pixels import with_channels

_PICTURES_PER_MOSAIC = 16


def reflected(image: Bytes, before: Indices, after: Indices) -> Bytes:
    """The image continued by its mirror images, for so many columns and rows on each side."""
    return np.pad(image, [(before[1], after[1]), (before[0], after[0]), (0, 0)], "symmetric")


def _batches(crops: Sequence[Scene]) -> list[Sequence[Scene]]:
    """Crops in groups: enough groups that some can be held out."""
    size = int(np.clip(len(crops) // 10, 1, _PICTURES_PER_MOSAIC))
    return [crops[first : first + size] for first in range(0, len(crops), size)]


def mosaic_photos(crops: Sequence[Scene]) -> dict[int, int]:
    return {crop.photo: batch[0].photo for batch in _batches(crops) for crop in batch}


def mosaics(crops: Sequence[Scene], rng: np.random.Generator) -> list[Scene]:
    """Pictures too small to scan, laid side by side over clutter."""
    scenes = []
    for batch in _batches(crops):
        across = int(np.ceil(np.sqrt(len(batch))))
        largest = np.max([crop.pixels.size for crop in batch], axis=0)
        pitch = largest + 2 * (room := largest // 4)
        canvas = clutter(rng, *(pitch * (across, -(-len(batch) // across))).tolist())
        shifts = []
        for index, crop in enumerate(batch):
            corner = room + pitch * (index % across, index // across)
            # A seam that kept its place on the box would give the box away.
            before, after = rng.integers(0, room + 1, (2, 2))
            padded = reflected(whole_image(crop), before, after)
            left, top = corner - before
            canvas[top : top + padded.shape[0], left : left + padded.shape[1]] = padded
            shifts.append(corner)
        colour = any(crop.pixels.channels == 3 for crop in batch)
        scene = Scene(
            _core.Pyramid(with_channels(canvas, 3 if colour else 1)),
            np.vstack(
                [
                    rects.moved(crop.rects, 1, shift)
                    for crop, shift in zip(batch, shifts, strict=True)
                ]
            ),
            np.concatenate([crop.class_id for crop in batch]),
            np.vstack(
                [
                    rects.moved(crop.ignore, 1, shift)
                    for crop, shift in zip(batch, shifts, strict=True)
                ]
            ),
            batch[0].photo,
            genuine=True,
        )
        scenes.append(scene)
    return scenes

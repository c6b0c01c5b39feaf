"""Which photos to hold out of training, so that their scores are those of new photos.

Near-copies and neighbouring frames are held out together: scoring one after training on another
would only test the memory.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from dotboost.arrays import Floats, Indices
from dotboost.detector.train.scenes import Scene
from dotboost.geometry import rects

# With fewer separate photos of objects than this, none is held out.
_FEWEST_GROUPS = 3
# With fewer than this, each is held out in turn, in `_FOLDS` parts.
_FEW_GROUPS, _FOLDS = 25, 3
# Otherwise this share is held out, once.
_HELD_SHARE = 0.2
# The side of the thumbnails that are compared, in pixels.
_THUMBNAIL = 24
# Two photos are near-copies if their thumbnails, and maps of their boxes, correlate this well. The
# second value serves where the first leaves too few groups, as parts in one fixture do.
_SIMILARITIES = (0.8, 0.99)
# A chain of neighbouring frames is cut where it would hold more than this share of the photos.
_LARGEST_CHAIN = 0.25


class Folds(NamedTuple):
    # The sets of photos to hold out, one after another. None is only partly labelled.
    held_out: list[set[int]]
    # The share of the photos that is left when the closest copies count as one.
    distinct: float = 1.0


def choose_folds(scenes: Sequence[Scene], classes: int, rng: np.random.Generator) -> Folds:
    scenes = [scene for scene in scenes if len(scene.unlabelled_classes) < classes]
    if sum(len(scene.rects) > 0 for scene in scenes) < _FEWEST_GROUPS:
        return Folds([])
    similarity = _similarities(scenes)
    objects = np.array([len(scene.rects) for scene in scenes])
    for least in _SIMILARITIES:
        group = near_copy_groups(similarity, least)
        labelled = np.unique(group[objects > 0])
        if len(labelled) >= _FEWEST_GROUPS:
            break
    else:
        return Folds([])
    parts = _FOLDS if len(labelled) < _FEW_GROUPS else round(1 / _HELD_SHARE)
    # Groups are dealt out in turn, those with objects first, so that each part gets some of both.
    order = np.concatenate([rng.permutation(labelled), np.setdiff1d(group, labelled)])
    photos = np.array([scene.photo for scene in scenes])
    folds = [set(photos[np.isin(group, order[part::parts])].tolist()) for part in range(parts)]
    distinct = len(np.unique(near_copy_groups(similarity, _SIMILARITIES[-1]))) / len(scenes)
    return Folds(folds if parts == _FOLDS else folds[:1], distinct)


def near_copy_groups(similarity: Floats, least: float) -> Indices:
    """A group for each photo. Near-copies share one, and so do chains of them, up to a limit."""
    count = len(similarity)
    group = np.full(count, -1)
    for leader in range(count):
        if group[leader] < 0:
            group[(group < 0) & (similarity[leader] >= least)] = group[leader] = leader
    first, second = np.nonzero(np.triu(similarity >= least) & (group[:, None] != group))
    sizes = np.bincount(group, minlength=count)
    for link in np.argsort(-similarity[first, second], kind="stable")[: 20 * count]:
        a, b = group[first[link]], group[second[link]]
        if a != b and sizes[a] + sizes[b] <= _LARGEST_CHAIN * count:
            group[group == b], sizes[a] = a, sizes[a] + sizes[b]
    return group


def _similarities(scenes: Sequence[Scene]) -> Floats:
    """For each pair, how well both pictures and boxes agree, under the best flip or turn."""
    pictures, maps = (_unit(np.array(own)) for own in zip(*map(_thumbnails, scenes), strict=True))
    empty = np.array([not len(scene.rects) for scene in scenes])
    best = np.zeros((len(scenes),) * 2, np.float32)
    for turns in range(8):

        def correlation(own: Floats, turns: int = turns) -> Floats:
            other = np.rot90(own if turns < 4 else own[:, ::-1], turns, (1, 2))
            return own.reshape(len(own), -1) @ other.reshape(len(own), -1).T

        boxes_agree = correlation(maps) + (empty[:, None] & empty)
        best = np.maximum(best, np.minimum(correlation(pictures), boxes_agree))
    # Rounded, since the last bits of a product depend on how its library splits the work.
    return np.maximum(best, best.T).round(3)


def _thumbnails(scene: Scene) -> tuple[Floats, Floats]:
    """The scene in grey, and a blurred map of where its boxes are."""
    size = np.array(scene.pixels.size)
    picture = scene.pixels.crop((0, 0, *size), (2 * _THUMBNAIL,) * 2).mean(axis=2, dtype=np.float32)
    covered = np.zeros_like(picture)
    sides = rects.bounds(scene.rects) / np.tile(size, 2) * len(covered)
    for x0, y0, x1, y1 in np.maximum(sides, 0).astype(int).tolist():
        covered[y0 : y1 + 1, x0 : x1 + 1] += 1
    small = [
        cv2.resize(own, (_THUMBNAIL,) * 2, interpolation=cv2.INTER_AREA)
        for own in (picture, covered)
    ]
    return small[0], cv2.GaussianBlur(small[1], (0, 0), 0.7)


def _unit(pictures: Floats) -> Floats:
    centred = pictures - pictures.mean(axis=(1, 2), keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=(1, 2), keepdims=True), 1e-6)

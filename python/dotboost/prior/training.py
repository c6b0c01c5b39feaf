"""From labelled pictures to a prior's trees."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Floats, Indices
from dotboost.data.dataset import Dataset, no_usable_box
from dotboost.data.fingerprints import fingerprint
from dotboost.data.reading import SampleReader
from dotboost.data.sample import Sample
from dotboost.geometry import boxes
from dotboost.io.pixels import ValueRange, with_channels
from dotboost.prior.features import Kind, count_channels, feature_pool, layout_for
from dotboost.prior.recipe import PriorRecipe
from dotboost.prior.trees import Layout, Tree
from dotboost.progress import Progress, counted
from dotboost.threads import parallel_map, stop_if_abandoned

# A patch's side, in sizes of the median object.
_PATCH = 1.4
# The memory for the frames' channels.
_MOST_BYTES = 600e6
# The share of a regression tree's patches that lie close to an object, for patches that move.
_CLOSE = 0.5
# The share of a ranking tree's patches that are on an object.
_ON_OBJECT = 0.25
# The deviations of those two kinds of patch from an object's middle, in its sizes.
_CLOSE_SPREAD, _ON_OBJECT_SPREAD = 0.3, 0.15
# The least deviation of a leaf, as a share of the median object.
_LEAST_SPREAD = 0.04
# One mirrored copy in so many is grey, so that a prior trained in colour still serves without it.
_GREY_EVERY = 4


@dataclass(frozen=True, eq=False)
class _Frame:
    channels: _core.Channels
    size: Indices
    xyxy: Floats
    ignore: Floats
    fingerprint: str


def train(
    data: Dataset,
    recipe: PriorRecipe,
    kind: Kind,
    position: float,
    value_range: ValueRange | None,
    seed: int,
    progress: Progress | None,
) -> tuple[Layout, list[Tree], list[Tree], list[str]]:
    """The layout, the regression trees, the ranking trees, and the hashes of the images used."""
    rng = np.random.default_rng(seed)
    sizes = [size for sample in data for size in boxes.sizes(sample.repaired(None)[0].xyxy)]
    if not sizes:
        raise no_usable_box(data)
    size = float(np.median(sizes))
    patch = recipe.patch or _PATCH * size
    layout = layout_for(kind, recipe, patch, size, position > 0)
    flip = recipe.flip and recipe.local and not position
    frames = _read(data, layout, flip, value_range, rng, progress)
    if not any(len(frame.xyxy) for frame in frames):
        raise no_usable_box(data)
    side_unit = 1 if recipe.log_sizes else size
    min_variances = (_LEAST_SPREAD * np.array([size, size, side_unit, side_unit])) ** 2
    used = sorted({frame.fingerprint for frame in frames})
    if not recipe.local:
        return layout, [_one_gaussian(frames, recipe.log_sizes, min_variances)], [], used

    def grow(job: tuple[bool, np.random.Generator]) -> Tree:
        ranking, rng = job
        usable = [frame for frame in frames if ranking or len(frame.xyxy)]
        own = [usable[index] for index in rng.permutation(len(usable))[: recipe.images_per_tree]]
        if ranking:
            places, targets = _ranking_pairs(own, recipe, rng)
        else:
            places, targets = _regression_pairs(own, patch, recipe, rng)
        pool = feature_pool(kind, layout, recipe.edges, position, rng)
        tree_seed = int(rng.integers(1 << 62))
        arrays = _core.grow_tree(
            [frame.channels for frame in own],
            places,
            targets.astype(np.float32),
            pool,
            None if ranking else min_variances.tolist(),
            (recipe.tests_per_node, recipe.least_per_leaf, recipe.depth, tree_seed),
            stop_if_abandoned,
        )
        return Tree(*arrays)

    kinds = [False] * recipe.trees + [True] * recipe.ranking_trees
    jobs = zip(kinds, rng.spawn(len(kinds)), strict=True)
    trees = list(counted(parallel_map(grow, jobs), len(kinds), "Growing trees", progress))
    return layout, trees[: recipe.trees], trees[recipe.trees :], used


def _read(
    data: Dataset,
    layout: Layout,
    flip: bool,
    value_range: ValueRange | None,
    rng: np.random.Generator,
    progress: Progress | None,
) -> list[_Frame]:
    """Frames in random order, those with objects first, until memory is full."""
    reader = SampleReader(value_range)

    def read(job: tuple[int, Sample]) -> list[_Frame]:
        index, sample = job
        if (readable := reader.read(sample)) is None:
            return []
        pixels, sample = readable
        size, hashed = np.array(pixels.shape[1::-1]), fingerprint(pixels)
        frames = [_Frame(_core.Channels(pixels, layout), size, sample.xyxy, sample.ignore, hashed)]
        if flip:
            source = pixels if index % _GREY_EVERY else with_channels(pixels, 1)
            channels = _core.Channels(np.ascontiguousarray(source[:, ::-1]), layout)
            xyxy, ignore = (boxes.mirrored(part, size[0]) for part in (sample.xyxy, sample.ignore))
            frames.append(_Frame(channels, size, xyxy, ignore, hashed))
        return frames

    shuffled = data[rng.permutation(len(data)).tolist()]
    samples = sorted(shuffled, key=lambda sample: not sample.objects)
    frames: list[_Frame] = []
    room = _MOST_BYTES
    results = parallel_map(read, enumerate(samples))
    for more in counted(results, len(data), "Reading images", progress):
        frames += more
        cells = sum(np.add(one.channels.cells, layout.patch_cells).prod() for one in more)
        room -= cells * count_channels(layout) * np.int32().nbytes
        if room < 0:
            break
    reader.warn()
    return frames


def _targets(xyxy: Floats, points: Floats, log_sizes: bool) -> Floats:
    sides = boxes.sides(xyxy)
    return np.hstack([boxes.centres(xyxy) - points, np.log(sides) if log_sizes else sides])


def _one_gaussian(frames: Sequence[_Frame], log_sizes: bool, min_variances: Floats) -> Tree:
    targets = _targets(np.vstack([frame.xyxy for frame in frames]), np.zeros(2), log_sizes)
    covariance = np.cov(targets, rowvar=False, ddof=0) + np.diag(min_variances)
    leaf = np.vstack([targets.mean(axis=0), covariance])
    node = (np.zeros((1, 10), np.uint8), np.zeros(1, np.float32), np.full(1, -1, np.int32))
    return Tree(*node, leaf.reshape(1, 20).astype(np.float32))


def _on_cells(index: int, frame: _Frame, points: Floats) -> tuple[Indices, Floats]:
    """The place of each point in the frame, in reading order, and the middle of its cell."""
    pitch = frame.size / frame.channels.cells
    cells = np.floor(points / pitch).astype(np.int64)
    cells = cells[((cells >= 0) & (cells < frame.channels.cells)).all(axis=1)]
    cells = cells[np.lexsort(cells.T)]
    return np.column_stack([np.full(len(cells), index), cells]), (cells + 0.5) * pitch


def _around(
    frame: _Frame, per_object: float, spread: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Objects drawn at random, so many times each on average, and a point near each middle."""
    objects = len(frame.xyxy)
    count = int(np.ceil(per_object * objects))
    chosen = frame.xyxy[rng.integers(objects, size=count)] if objects else frame.xyxy
    shifts = rng.normal(0, spread, (len(chosen), 2)) * boxes.sizes(chosen)[:, None]
    return chosen, boxes.centres(chosen) + shifts


def _regression_pairs(
    frames: Sequence[_Frame], patch: float, recipe: PriorRecipe, rng: np.random.Generator
) -> tuple[Indices, Array]:
    """Patches that overlap a box, each with the nearest box as its target."""
    per_object = recipe.patches_per_tree / sum(len(frame.xyxy) for frame in frames)
    places, targets = [], []
    for index, frame in enumerate(frames):
        chosen, close = _around(frame, per_object, _CLOSE_SPREAD, rng)
        reach = patch + boxes.sides(chosen)
        anywhere = boxes.centres(chosen) + rng.uniform(-0.5, 0.5, close.shape) * reach
        # With ranking, the patches that are asked are seldom far from an object.
        is_close = rng.random((len(close), 1)) < _CLOSE * bool(recipe.ranking_trees)
        points = np.where(is_close, close, anywhere)
        own, middles = _on_cells(index, frame, np.vstack([points, boxes.centres(frame.xyxy[:1])]))
        nearest = frame.xyxy[_nearest(middles, frame.xyxy)]
        places.append(own)
        targets.append(_targets(nearest, middles, recipe.log_sizes))
    return np.vstack(places), np.vstack(targets)


def _ranking_pairs(
    frames: Sequence[_Frame], recipe: PriorRecipe, rng: np.random.Generator
) -> tuple[Indices, Array]:
    """Patches on objects and anywhere else, each with 1 or 0. None is on an ignored box."""
    objects = sum(len(frame.xyxy) for frame in frames)
    per_object = _ON_OBJECT * recipe.patches_per_tree / max(1, objects)
    elsewhere = int(np.ceil((1 - _ON_OBJECT) * recipe.patches_per_tree / len(frames)))
    places, targets = [], []
    for index, frame in enumerate(frames):
        _, close = _around(frame, per_object, _ON_OBJECT_SPREAD, rng)
        on, _ = _on_cells(index, frame, close)
        off, middles = _on_cells(index, frame, rng.random((elsewhere, 2)) * frame.size)
        points = boxes.around(middles, np.ones(2))
        off = off[boxes.nearest(points, np.vstack([frame.xyxy, frame.ignore]))[0] == 0]
        places += [on, off]
        targets += [np.ones(len(on)), np.zeros(len(off))]
    # A first patch, in case the boxes leave no background and the draws all fall outside.
    places, targets = [np.zeros((1, 3), np.int64), *places], [np.zeros(1), *targets]
    # A tree's target has four values, of which ranking uses the first.
    return np.vstack(places), np.outer(np.concatenate(targets), [1, 0, 0, 0])


def _nearest(points: Floats, xyxy: Floats) -> Indices:
    from scipy.spatial import KDTree

    return KDTree(boxes.centres(xyxy)).query(points)[1]

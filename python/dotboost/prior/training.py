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
    frames = _read(
        data, layout, recipe.flip and recipe.local and not position, value_range, rng, progress
    )
    if not any(len(frame.xyxy) for frame in frames):
        raise no_usable_box(data)
    min_variances = (
        _LEAST_SPREAD * np.array([size, size, *[1 if recipe.log_sizes else size] * 2])
    ) ** 2
    used = sorted({frame.fingerprint for frame in frames})
    if not recipe.local:
        return layout, [_one_gaussian(frames, recipe.log_sizes, min_variances)], [], used

    def grow(job: tuple[bool, np.random.Generator]) -> Tree:
        ranking, rng = job
        usable = [frame for frame in frames if ranking or len(frame.xyxy)]
        own = [usable[index] for index in rng.permutation(len(usable))[: recipe.images_per_tree]]
        places, targets = (_ranking_pairs if ranking else _regression_pairs)(
            own, patch, recipe, rng
        )
        pool = feature_pool(kind, layout, recipe.edges, position, rng)
        limits = (
            recipe.tests_per_node,
            recipe.least_per_leaf,
            recipe.depth,
            int(rng.integers(1 << 62)),
        )
        channels, variances = (
            [frame.channels for frame in own],
            None if ranking else min_variances.tolist(),
        )
        return Tree(
            *_core.grow_tree(
                channels,
                places,
                targets.astype(np.float32),
                pool,
                variances,
                limits,
                stop_if_abandoned,
            )
        )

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
            # Some copies are grey, so that a prior trained in colour still serves without it.
            mirrored = np.ascontiguousarray(
                (pixels if index % 4 else with_channels(pixels, 1))[:, ::-1]
            )
            both = (boxes.mirrored(part, size[0]) for part in (sample.xyxy, sample.ignore))
            frames.append(
                _Frame(_core.Channels(mirrored, layout), size, next(both), next(both), hashed)
            )
        return frames

    samples = sorted(
        data[rng.permutation(len(data)).tolist()], key=lambda sample: not sample.objects
    )
    frames: list[_Frame] = []
    room = _MOST_BYTES
    for more in counted(
        parallel_map(read, enumerate(samples)), len(data), "Reading images", progress
    ):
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
    leaf = np.vstack(
        [targets.mean(axis=0), np.cov(targets, rowvar=False, ddof=0) + np.diag(min_variances)]
    )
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
    frame: _Frame, count: int, spread: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Objects drawn at random, and a point near the middle of each."""
    chosen = (
        frame.xyxy[rng.integers(len(frame.xyxy), size=count)] if len(frame.xyxy) else frame.xyxy
    )
    return chosen, boxes.centres(chosen) + rng.normal(0, spread, (len(chosen), 2)) * boxes.sizes(
        chosen
    )[:, None]


def _regression_pairs(
    frames: Sequence[_Frame], patch: float, recipe: PriorRecipe, rng: np.random.Generator
) -> tuple[Indices, Array]:
    """Patches that overlap a box, each with the nearest box as its target."""
    per_object = recipe.patches_per_tree / sum(len(frame.xyxy) for frame in frames)
    places, targets = [], []
    for index, frame in enumerate(frames):
        chosen, close = _around(
            frame, int(np.ceil(per_object * len(frame.xyxy))), _CLOSE_SPREAD, rng
        )
        anywhere = boxes.centres(chosen) + rng.uniform(-0.5, 0.5, close.shape) * (
            patch + boxes.sides(chosen)
        )
        # With ranking, the patches that are asked are seldom far from an object.
        points = np.where(
            rng.random((len(close), 1)) < _CLOSE * bool(recipe.ranking_trees), close, anywhere
        )
        own, middles = _on_cells(index, frame, np.vstack([points, boxes.centres(frame.xyxy[:1])]))
        places.append(own)
        targets.append(
            _targets(frame.xyxy[_nearest(middles, frame.xyxy)], middles, recipe.log_sizes)
        )
    return np.vstack(places), np.vstack(targets)


def _ranking_pairs(
    frames: Sequence[_Frame], patch: float, recipe: PriorRecipe, rng: np.random.Generator
) -> tuple[Indices, Array]:
    """Patches on objects and anywhere else, each with 1 or 0. None is on an ignored box."""
    per_object = (
        _ON_OBJECT * recipe.patches_per_tree / max(1, sum(len(frame.xyxy) for frame in frames))
    )
    elsewhere = int(np.ceil((1 - _ON_OBJECT) * recipe.patches_per_tree / len(frames)))
    places, targets = [], []
    for index, frame in enumerate(frames):
        _, close = _around(
            frame, int(np.ceil(per_object * len(frame.xyxy))), _ON_OBJECT_SPREAD, rng
        )
        on, _ = _on_cells(index, frame, close)
        off, middles = _on_cells(index, frame, rng.random((elsewhere, 2)) * frame.size)
        specks = boxes.around(middles, np.ones(2))
        off = off[boxes.nearest(specks, np.vstack([frame.xyxy, frame.ignore]))[0] == 0]
        places += [on, off]
        targets += [np.ones(len(on)), np.zeros(len(off))]
    # A first patch, in case the boxes leave no background and the draws all fall outside.
    return np.vstack([np.zeros((1, 3), np.int64), *places]), np.outer(
        np.concatenate([[0], *targets]), [1, 0, 0, 0]
    )


def _nearest(points: Floats, xyxy: Floats) -> Indices:
    from scipy.spatial import KDTree

    return KDTree(boxes.centres(xyxy)).query(points)[1]

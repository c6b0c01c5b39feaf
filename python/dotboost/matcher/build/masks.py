"""Mask learning: each view is thinned until it seldom matches background."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dotboost import _core
from dotboost.arrays import Array, Bytes
from dotboost.data.clutter import clutter
from dotboost.data.sample import Sample
from dotboost.dot import masks
from dotboost.dot.coder import Coder
from dotboost.geometry import boxes

Mode = Literal["original", "opt", "svm-region", "svm-bit"]
# The cells that each mode starts from, and the fewest that it leaves: the paper's numbers.
MODES = {"original": 120, "opt": 140, "svm-region": 140, "svm-bit": 120}
DEFAULT_MODE: Mode = "original"
_MIN_CELLS = 100
# The most of its bits that "svm-bit" removes, and the steps in which a mode gets to its limit.
_MAX_BITS_REMOVED, _STEPS = 0.5, 10
CODER = Coder(cell_pixels=2, gradient_threshold=10, local_contrast=0.3)
SEARCH = CODER.search()

# A background that matches this share of a view's cells is an error, and this many are allowed.
ERROR_SHARE, _ERRORS_ALLOWED = 0.65, 2
_SVM_NEGATIVES = 500
# Thinning stops before a copy of the object loses this share of the cells that it matched.
_MAX_LOSS = 0.05
# The backgrounds are one square map of cells, tiled from many pictures. A sample starts at every
# fourth cell each way, which makes 10,000.
_TILE, _TILES_ACROSS, _SPACING = 40, 10, 4
MAP_SIDE = _TILE * _TILES_ACROSS
_ACROSS = MAP_SIDE // _SPACING


def background_map(pictures: Sequence[Sample]) -> Bytes:
    """The coded cells of random parts of the pictures, at several scales."""
    rng = np.random.default_rng(0)
    count = _TILES_ACROSS**2
    chosen = rng.permutation(len(pictures))[:count]
    tiles = []
    for index, own in zip(chosen, np.array_split(np.arange(count), len(chosen)), strict=True):
        scene = _core.Pyramid(pictures[index].image())
        sides = np.minimum(2 * _TILE * rng.uniform(1, 4, (len(own), 1)), min(scene.size))
        centres = sides / 2 + rng.random((len(own), 2)) * (scene.size - sides)
        places = ([scene], np.zeros(len(own), np.int64), boxes.around(centres, sides))
        tiles.append(SEARCH.samples((_TILE, _TILE, 0), places))
    grid = np.concatenate(tiles).reshape(_TILES_ACROSS, _TILES_ACROSS, _TILE, _TILE)
    return np.ascontiguousarray(grid.swapaxes(1, 2)).reshape(MAP_SIDE, MAP_SIDE)


@cache
def generated_map() -> Bytes:
    rng = np.random.default_rng(0)
    return background_map([Sample(clutter(rng, 320, 320)) for _ in range(10)])


def similarities(bits: Bytes, samples: Bytes) -> Array:
    """How many cells each sample matches. `samples` is (cells, samples)."""
    matched = samples & bits[:, None]
    np.not_equal(matched, 0, out=matched.view(bool))
    return matched.sum(axis=0, dtype=np.uint8)


class MaskLearning:
    """A mode, and the map of cells that its background samples come from."""

    def __init__(self, mode: Mode, codes: Bytes | None) -> None:
        self.mode, self.cells, self._codes = mode, MODES[mode], codes

    @cached_property
    def _runs(self) -> Bytes:
        """For each phase of the spacing and each start in it, one cell of every sample."""
        codes = generated_map() if self._codes is None else self._codes
        # The map wraps around. Each phase lies apart, so that a read is one run of memory.
        wrapped = np.tile(codes, (2, 1)).reshape(2 * _ACROSS, _SPACING, _ACROSS, _SPACING)
        phases = wrapped.transpose(1, 3, 0, 2).reshape(_SPACING, _SPACING, -1)
        return sliding_window_view(np.ascontiguousarray(phases), _ACROSS**2, axis=2)

    def thin(self, bits: Bytes, positives: Bytes, places: Array) -> tuple[Bytes, Array]:
        """A view's bits after masking, and each background sample's similarity to them.

        `places` holds each cell's row and column, strongest first.
        """
        (y, x), (down, across) = np.divmod(places.T % MAP_SIDE, _SPACING)
        return thin(bits, positives, self._runs[down, across, y * _ACROSS + x], self.mode)


def thin(bits: Bytes, positives: Bytes, negatives: Bytes, mode: Mode) -> tuple[Bytes, Array]:
    """The bits after masking, and each negative's similarity. Samples are (cells, samples)."""

    def is_selective(kept: Bytes, scores: Array) -> bool:
        return bool((scores >= ERROR_SHARE * np.count_nonzero(kept)).sum() <= _ERRORS_ALLOWED)

    def worst_share(kept: Bytes) -> float:
        return float(similarities(kept, positives).min() / max(1, np.count_nonzero(kept)))

    kept, scores = bits, similarities(bits, negatives)
    most = _MAX_BITS_REMOVED if mode == "svm-bit" else 1 - _MIN_CELLS / len(bits)
    if mode == "original" or most <= 0 or is_selective(kept, scores):
        return kept, scores
    if mode == "opt":
        worth: Array = np.linspace(1, 0, len(bits))
    else:
        few = negatives[:, :: negatives.shape[1] // _SVM_NEGATIVES].T
        weights = masks.bit_weights(bits, bits[None], few)
        worth = weights[masks.unpack(bits) > 0] if mode == "svm-bit" else weights.sum(axis=1)
    for least in np.quantile(worth, np.linspace(0, most, _STEPS + 1)[1:]).tolist():
        thinner = (
            masks.bit_mask(bits, weights, least) if mode == "svm-bit" else bits * (worth > least)
        )
        if worst_share(thinner) <= (1 - _MAX_LOSS) * worst_share(bits):
            break
        kept, scores = thinner, similarities(thinner, negatives)
        if is_selective(kept, scores):
            break
    return kept, scores

"""Masks for the coarse templates: each is thinned until it seldom matches background."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Bytes
from dotboost.data.clutter import clutter
from dotboost.data.sample import Sample
from dotboost.dot import masks
from dotboost.dot.coder import Coder
from dotboost.geometry import boxes

Mode = Literal["original", "opt", "svm-region", "svm-bit"]
# The cells that each mode starts from.
MODES = {"original": 120, "opt": 140, "svm-region": 140, "svm-bit": 120}
CODER = Coder(cell_pixels=2, gradient_threshold=10, local_contrast=0.3)
SEARCH = CODER.search()

_FEWEST_CELLS = 100 / 140
_FEWEST_BITS = 0.5
# A background that matches this share of a template's cells is an error.
ERROR_BAR = 0.65
_ERRORS_ALLOWED = 2
_SVM_NEGATIVES = 500
# The backgrounds are one square map of cells, tiled from many pictures. A sample starts at every
# fourth cell each way, which makes 10,000.
_TILE, _TILES_ACROSS, _SPACING = 40, 10, 4
MAP_SIDE = _TILE * _TILES_ACROSS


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


class Backgrounds:
    """Background samples, read one cell at a time."""

    def __init__(self, codes: Bytes) -> None:
        # The map wraps around. Each phase of the spacing lies apart, so that a read is a slice.
        wrapped = np.tile(codes, (2, 2)).reshape((2 * MAP_SIDE // _SPACING, _SPACING) * 2)
        self._phases = np.ascontiguousarray(wrapped.transpose(1, 3, 0, 2))

    def at(self, cells: Array) -> Bytes:
        """The code of each cell (row, column) in every sample, as (cells, samples)."""
        side = MAP_SIDE // _SPACING
        starts, phases = np.divmod(cells % MAP_SIDE, _SPACING)
        reads = zip(starts.tolist(), phases.tolist(), strict=True)
        planes = [self._phases[v, u, y : y + side, x : x + side] for (y, x), (v, u) in reads]
        return np.reshape(planes, (len(cells), -1))


def tune(bits: Bytes, samples: Bytes, mode: Mode) -> tuple[Bytes, Array]:
    """A template's cells, given strongest first, after masking; and each sample's similarity."""

    def similarities(kept: Bytes) -> Array:
        return ((samples & kept[:, None]) != 0).view(np.uint8).sum(axis=0, dtype=np.uint8)

    def good(kept: Bytes, scores: Array) -> bool:
        return bool(
            np.count_nonzero(scores >= ERROR_BAR * np.count_nonzero(kept)) <= _ERRORS_ALLOWED
        )

    kept, scores = bits, similarities(bits)
    if mode == "original" or good(kept, scores):
        return kept, scores
    if mode == "opt":
        worth: Array = np.linspace(1, 0, len(bits))
    else:
        negatives = samples[:, :: samples.shape[1] // _SVM_NEGATIVES].T
        weights = masks.bit_weights(bits, bits[None], negatives)
        worth = weights[masks.unpack(bits) > 0] if mode == "svm-bit" else weights.sum(axis=1)
    for removed in np.linspace(0, 1 - (_FEWEST_BITS if mode == "svm-bit" else _FEWEST_CELLS), 11)[
        1:
    ]:
        least = float(np.quantile(worth, removed))
        thinner = (
            masks.bit_mask(bits, weights, least) if mode == "svm-bit" else bits * (worth > least)
        )
        if not thinner.any():
            break
        kept, scores = thinner, similarities(thinner)
        if good(kept, scores):
            break
    return kept, scores

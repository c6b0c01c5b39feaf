"""Templates made from single examples, as in the paper: masked positives and plain negatives."""

from collections.abc import Sequence

import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Bytes, Flags, Floats, Indices
from dotboost.detector.recipe import Recipe
from dotboost.detector.train.augmentation import AugmentedSet
from dotboost.detector.train.examples import Example
from dotboost.detector.train.pool import Pool, directions_per_cell, strongest_cells
from dotboost.dot import masks
from dotboost.dot.cascade import Window
from dotboost.dot.regions import Regions
from dotboost.errors import DotboostError
from dotboost.geometry import boxes
from dotboost.geometry.outlines import fill
from dotboost.threads import parallel_map

# The paper keeps 256 of 390 cells before any mask is learned.
_STRONG_SHARE = 2 / 3
# The paper's neighbours match this share of a template's cells. The SVM needs at least so many.
_NEIGHBOUR_SIMILARITY, _FEWEST_NEIGHBOURS = 0.9, 20
# The background samples that each SVM sees. Its time grows with them.
_SVM_NEGATIVES = 1000
# A mask's thresholds, in deviations of the weights.
_THRESHOLDS = (-0.3, 0.0, 0.3)


def example_templates(regions: Regions, window: Window, recipe: Recipe) -> tuple[Bytes, Array]:
    """Each box as a shifted template of its strongest cells, and the strength of every cell."""
    directions = directions_per_cell(recipe.cell_pixels)
    templates, strengths = recipe.coder.search().templates(window, regions.raw, directions)
    count = max(recipe.template_cells, round(_STRONG_SHARE * window.columns * window.rows))
    return strongest_cells(templates, strengths, count), strengths


def negative_pool(regions: Regions, window: Window, recipe: Recipe) -> Pool:
    """Unmasked templates of backgrounds. A match with one votes against."""
    if not len(regions):
        return Pool.empty(window)
    templates, strengths = example_templates(regions, window, recipe)
    return Pool.of(strongest_cells(templates, strengths, recipe.template_cells), -1)


def positive_pool(
    objects: AugmentedSet,
    views: Indices,
    examples: Sequence[Example],
    negatives: Bytes,
    window: Window,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Pool:
    """Templates of the first of the objects, under each mask that the recipe names."""
    if not recipe.examples:
        return Pool.empty(window)
    samples = recipe.coder.search().samples(window, objects.regions.raw)
    templates, strengths = example_templates(objects.regions[: recipe.examples], window, recipe)
    similarities = _core.Samples(samples).similarities(templates)
    aspects = boxes.aspects(objects.regions.xyxy)
    negatives = negatives[rng.permutation(len(negatives))[:_SVM_NEGATIVES]]

    def masked(index: int) -> Pool:
        template, strength = templates[index], strengths[index]
        example, mirrored = examples[objects.example[index]], objects.mirrored[index]
        if views.any():
            alike = views == views[index]
        else:
            alike = _neighbours(similarities[index], int(np.count_nonzero(template)))
        kept = []
        if "none" in recipe.masks:
            kept.append((template, strength))
        if "outline" in recipe.masks:
            inside = _outline_cells(example, window)
            kept.append((template * (inside[:, ::-1] if mirrored else inside), strength))
        if {"region", "bit"} & set(recipe.masks):
            weights = masks.bit_weights(template, samples[alike], negatives)
            worth = np.maximum(weights, 0).sum(axis=2)
            kept += [(variant, worth) for variant in _learned(template, weights, recipe.masks)]
        variants = np.array([variant for variant, _ in kept])
        worths = np.where(variants > 0, [worth for _, worth in kept], -1)
        aspect = aspects[alike].mean() if views.any() else aspects[index]
        strongest = strongest_cells(variants, worths, recipe.template_cells)
        return Pool.of(strongest, 1, aspect, (example.position, int(mirrored)))

    return Pool.joined(list(parallel_map(masked, range(len(templates)))))


def _neighbours(similarities: Bytes, cells: int) -> Flags:
    """The samples that match nearly all of a template; or, if those are few, the nearest."""
    nearest = np.sort(similarities)[-_FEWEST_NEIGHBOURS:][0]
    return similarities >= min(_NEIGHBOUR_SIMILARITY * cells, nearest)


def _learned(template: Bytes, weights: Floats, kinds: Sequence[str]) -> list[Bytes]:
    spread = float(np.sqrt((weights**2).sum() / max(1, np.count_nonzero(weights))))
    learners = {"region": masks.region_mask, "bit": masks.bit_mask}
    return [
        learners[kind](template, weights, threshold * spread)
        for kind in kinds
        if kind in learners
        for threshold in _THRESHOLDS
    ]


def _outline_cells(example: Example, window: Window) -> Flags:
    """The cells of the window that the example's drawn outline touches."""
    label = example.label
    if not label.outline:
        raise DotboostError(f'masks=("outline",) needs outlines, and {example.name} has none')
    cell = boxes.sizes(label.box) / np.sqrt(window.inner.prod())
    region = boxes.around(boxes.centres(label.box), cell * np.array(window[:2]))
    fine = fill(label.outline, region, (4 * window.columns, 4 * window.rows))
    return fine.reshape(window.rows, 4, window.columns, 4).max(axis=(1, 3))

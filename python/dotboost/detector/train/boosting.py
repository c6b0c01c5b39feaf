"""AdaBoost over masked templates: discrete, with a threshold, or real, with a table."""

import numpy as np

from dotboost import _core
from dotboost.arrays import Bytes
from dotboost.detector.recipe import Recipe
from dotboost.detector.train.pool import Pool, contrast_pool
from dotboost.dot.cascade import NO_REJECTION, Cascade, votes

_SHRINKAGE = 0.5
# What a template costs a scan, in cell tests, beyond its own cells.
_OVERHEAD = 8


def boost(
    positives: Bytes,
    negatives: Bytes,
    fixed: Pool,
    rounds: int,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Cascade:
    """Pick `rounds` templates from the fixed pool and, if the recipe says, from fresh ones."""
    samples = _core.Samples(np.concatenate([positives, negatives]))
    counts = [len(positives), len(negatives)]
    labels = np.repeat(np.array([1, -1], np.float32), counts)
    # The logarithm of each sample's weight.
    lag = -np.log(np.repeat(np.array(counts, np.float32), counts))
    fixed_similarities = samples.similarities(fixed.templates)
    steps, uses = [], np.zeros(len(fixed.templates))
    for step in range(rounds):
        # The least weight keeps sums clear of subnormal numbers, which are slow.
        weights = np.exp(np.maximum(lag - lag.max(), -50))
        pool, similarities = fixed, fixed_similarities
        if recipe.contrast_templates:
            signed = weights / np.repeat(np.add.reduceat(weights, [0, counts[0]]), counts) * labels
            fresh = contrast_pool(samples.bit_weights(signed), recipe.template_cells, rng)
            pool = Pool.joined([fixed, fresh])
            similarities = np.vstack([similarities, samples.similarities(fresh.templates)])
        signs = pool.signs.tolist() if recipe.votes == "threshold" else None
        offsets, tables, losses = _core.best_votes(
            similarities, weights, counts[0], signs, _SHRINKAGE
        )
        gains = 1 - losses
        if recipe.contrast_templates:
            # Every window pays for the first templates, and few pay for the last.
            gains /= np.count_nonzero(pool.templates, axis=(1, 2)) + _OVERHEAD * (2 + step)
        # On few examples, one template can part the classes outright, and would win every round.
        gains[: len(uses)] -= uses
        best = gains.argmax()
        uses[best : best + 1] += 1
        parts = (pool.templates, offsets, tables, pool.aspects, pool.examples)
        steps.append([part[best] for part in parts])
        lag -= labels * votes(similarities[best], offsets[best], tables[best]) / _core.SCORE_UNIT
    templates, offsets, tables, aspects, examples = map(np.array, zip(*steps, strict=True))
    thresholds = np.full(rounds, NO_REJECTION, np.int16)
    return Cascade(templates, offsets, tables, thresholds, aspects, examples=examples)

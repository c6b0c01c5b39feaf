"""A plain table of 100 templates, where the best similarity wins, against 100 boosted ones."""

import numpy as np
from dotboost import Recipe, _core
from dotboost.detector.train.exemplars import example_templates
from per_window import RATES, cascade_of, miss_rates, objects_and_scenes, test_samples
from publishing import panels, percent, plot, table
from sets import on_every_core, trained

SETS = ["horses", "uiuc", "cars"]
METHODS = ["table", "boosted", "boosted, bit masks"]
COUNT = 100


def curves(name):
    plain, masked = (trained(name, Recipe.paper(masks=(mask,)))[0] for mask in ("none", "bit"))
    samples = test_samples(name, plain)
    objects, _ = objects_and_scenes(name, "train")
    chosen = objects[np.random.default_rng(0).permutation(len(objects))[:COUNT]]
    templates, _ = example_templates(chosen, cascade_of(plain).window, plain.recipe)
    scores = [[_core.Samples(part).similarities(templates).max(axis=0) for part in samples]]
    for detector in (plain, masked):
        scores.append(
            [cascade_of(detector).traces(part)[COUNT - 1] for part in test_samples(name, detector)]
        )
    return [1 - miss_rates(*pair) for pair in scores]


def main():
    results = on_every_core(curves, SETS)
    rows = [
        [name, *(percent(curve[8]) for curve in found)]
        for name, found in zip(SETS, results, strict=True)
    ]
    table("template-table", ["Set", *METHODS], rows)
    figure, row = panels(len(SETS))
    for axes, name, found in zip(row, SETS, results, strict=True):
        axes.plot(RATES, 100 * np.transpose(found), label=METHODS)
        axes.set(title=name, xscale="log", xlabel="false positives per window")
    row[0].set_ylabel("detection rate, %")
    row[0].legend()
    plot("template-table", figure)


if __name__ == "__main__":
    main()

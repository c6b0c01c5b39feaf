"""The paper's recipe with and without view clusters, bootstrapping and the cascade."""

from itertools import product

import dotboost
from dotboost import Recipe
from publishing import panels, percent, plot, table
from sets import load, milliseconds, on_every_core, one_thread, trained

SETS = ["cars", "cells"]
RECIPES = {
    "whole": Recipe.paper(views=6),
    "no view clusters": Recipe.paper(views=1),
    "no bootstrapping": Recipe.paper(views=6, rounds=(250,)),
    "no cascade": Recipe.paper(views=6, cascade=False),
}


def evaluation(job):
    name, recipe = job
    return dotboost.evaluate(trained(name, RECIPES[recipe])[0], load(name, "test"))


def main():
    jobs = list(product(SETS, RECIPES))
    results = dict(zip(jobs, on_every_core(evaluation, jobs), strict=True))
    one_thread()
    figure, row = panels(len(SETS))
    rows = {recipe: [recipe] for recipe in RECIPES}
    for (name, recipe), result in results.items():
        images = [sample.image() for sample in load(name, "test")[:10]]
        elapsed = milliseconds(trained(name, RECIPES[recipe])[0].detect, images, passes=1)
        rows[recipe] += [percent(result.ap50), f"{elapsed:.0f}"]
        axes = row[SETS.index(name)]
        axes.plot(100 * result.curve.recall, 100 * result.curve.precision, label=recipe)
        axes.set(title=name, xlabel="recall, %", xlim=(0, 101), ylim=(0, 102))
    table(
        "steps",
        ["Recipe", *(title for name in SETS for title in (f"{name}, AP50", "ms"))],
        rows.values(),
    )
    row[0].set_ylabel("precision, %")
    row[-1].legend()
    plot("steps", figure)


if __name__ == "__main__":
    main()

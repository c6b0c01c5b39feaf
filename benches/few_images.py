"""AP50 against the number of training images."""

from itertools import product

import dotboost
import numpy as np
from publishing import panels, percent, plot, table
from sets import SUITE, load, on_every_core, trained

COUNTS = [2, 5, 10, 25, None]


def ap50(job):
    name, count = job
    return dotboost.evaluate(trained(name, images=count)[0], load(name, "test")).ap50


def main():
    figures = np.reshape(on_every_core(ap50, product(SUITE, COUNTS)), (len(SUITE), -1))
    labels = [str(count or "all") for count in COUNTS]
    named = [*zip(SUITE, figures, strict=True), ("**Mean**", figures.mean(axis=0))]
    table("few-images", ["Set", *labels], [[name, *map(percent, row)] for name, row in named])
    figure, (axes,) = panels(1)
    for name, row in named[:-1]:
        axes.plot(labels, 100 * row, marker="o", label=name)
    axes.set(xlabel="training images", ylabel="AP50", ylim=(0, 102))
    axes.legend(ncols=2)
    plot("few-images", figure)


if __name__ == "__main__":
    main()

"""The wide suite: both recipes' accuracy and time, with all the images and with few."""

from itertools import product
from typing import NamedTuple

import dotboost
import numpy as np
from dotboost import Recipe
from publishing import panels, percent, plot, table
from sets import WIDE_SUITE, load, milliseconds, on_every_core, one_thread, trained

RECIPES = {"default": Recipe(), "accurate": Recipe.accurate(), "oriented": Recipe(oriented=True)}
# Each recipe with a number of training images. None is all of them.
COLUMNS = [("default", 5), ("default", 10), ("default", None), ("accurate", 10), ("accurate", None)]
WHOLE = [column for column in COLUMNS if column[1] is None]


class Run(NamedTuple):
    ap50: float
    ap75: float
    seconds: float
    # The estimate's range, or NaN if there is none.
    low: float
    high: float


def seeds(column):
    """The headline column is a mean of two seeds. The others would take too long."""
    return (0, 1) if column == ("default", None) else (0,)


def run(job):
    name, (recipe, images), seed = job
    detector, seconds = trained(name, RECIPES[recipe], images, seed)
    result = dotboost.evaluate(detector, load(name, "test"))
    likely = detector.estimate.ap50_range if detector.estimate else (np.nan, np.nan)
    return Run(result.ap50, result.ap75, seconds, *likely)


def runs(names, column):
    """Each field as an array of sets by seeds."""
    figures = on_every_core(run, product(names, [column], seeds(column)))
    return Run(*np.reshape(figures, (len(names), -1, len(Run._fields))).transpose(2, 0, 1))


def detection_ms(name, recipe):
    images = [sample.image() for sample in load(name, "test")]
    models = (trained(name, RECIPES[recipe], None, seed)[0] for seed in seeds((recipe, None)))
    return np.mean([milliseconds(model.detect, images) for model in models])


def cells(figures, ms, rows):
    """Accuracy, detection time and training time of some sets. Means of time are geometric."""
    times = (np.exp(np.log(own[rows]).mean()) for own in (ms, figures.seconds.mean(axis=1)))
    accuracy = percent(figures.ap50[rows].mean(), figures.ap75[rows].mean())
    return [accuracy, *map(format, times, (".2f", ".0f"))]


def coverage_row(images, figures):
    held = (figures.low <= figures.ap50) & (figures.ap50 <= figures.high)
    widths = figures.high - figures.low
    given = np.isfinite(widths)
    spread = percent(widths[given].mean(), widths[given].max())
    return [images or "all", f"{held.sum()} of {given.sum()}", spread]


def draw(results, ms):
    figure, (by_time, by_images) = panels(2)
    points = np.array([[ms[own[0]], 100 * results[own].ap50.mean(axis=1)] for own in WHOLE])
    for name, (x, y) in zip(WIDE_SUITE, points.transpose(2, 1, 0), strict=True):
        by_time.plot(x, y, color="0.8", zorder=1)
        label = name.partition("-")[0]
        by_time.annotate(label, (x[-1], y[-1]), (5, -3), textcoords="offset points")
    for (recipe, _), (x, y) in zip(WHOLE, points, strict=True):
        by_time.scatter(x, y, label=recipe)
        own = [column for column in COLUMNS if column[0] == recipe]
        means = [100 * results[column].ap50.mean() for column in own]
        by_images.plot([str(images or "all") for _, images in own], means, marker="o")
    by_time.set(xscale="log", xlabel="ms per image, one thread", ylabel="AP50", xmargin=0.2)
    by_time.legend()
    by_images.set(xlabel="training images", ylabel="mean AP50")
    plot("wide-suite", figure)


def main():
    results = {column: runs(WIDE_SUITE, column) for column in COLUMNS}
    oriented = runs(["solar"], ("oriented", None))
    one_thread()
    ms = {own: np.array([detection_ms(name, own) for name in WIDE_SUITE]) for own, _ in WHOLE}

    named = [*((name, [row]) for row, name in enumerate(WIDE_SUITE)), ("**Mean**", slice(None))]
    times = ["ms", "Training, s"]
    table(
        "wide",
        ["Set", "Default, AP50 / AP75", *times, "`accurate()`", *times],
        [
            [name, *(cell for own in WHOLE for cell in cells(results[own], ms[own[0]], rows))]
            for name, rows in named
        ],
    )
    solar_ms = np.array([detection_ms("solar", "oriented")])
    table("oriented", ["AP50 / AP75", *times], [cells(oriented, solar_ms, [0])])
    table(
        "few-images",
        ["Set", *(f"{recipe}, {images or 'all'}" for recipe, images in COLUMNS)],
        [
            [name, *(percent(results[own].ap50[rows].mean()) for own in COLUMNS)]
            for name, rows in named
        ],
    )
    table(
        "estimate",
        ["Training images", "Test AP50 within the range", "Width, mean / greatest"],
        [coverage_row(own[1], results[own]) for own in COLUMNS if own[0] == "default"],
    )
    draw(results, ms)


if __name__ == "__main__":
    main()

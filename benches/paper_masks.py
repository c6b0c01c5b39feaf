"""The paper's masks: none, drawn outline, region and bit, at 100 and 250 templates."""

from dotboost import Recipe
from per_window import RATES, cascade_of, miss_rates, test_samples
from publishing import panels, percent, plot, table
from sets import on_every_core, trained

MASKS = ["none", "outline", "region", "bit"]
SETS = ["horses", "uiuc", "cars"]
JOBS = [(name, mask) for name in SETS for mask in MASKS if mask != "outline" or name == "horses"]
COUNTS = [100, 250]


def curves(job):
    """Boosting adds templates in order, so the first 100 of 250 are the model of 100."""
    name, mask = job
    detector, _ = trained(name, Recipe.paper(masks=(mask,)))
    positive, negative = map(cascade_of(detector).traces, test_samples(name, detector))
    return [miss_rates(positive[count - 1], negative[count - 1]) for count in COUNTS]


def main():
    results = dict(zip(JOBS, on_every_core(curves, JOBS), strict=True))
    rows = [
        [f"{name}, {count}"]
        + [percent(*results[name, m][at][[0, 8]]) if (name, m) in results else "" for m in MASKS]
        for name in SETS
        for at, count in enumerate(COUNTS)
    ]
    table("masks", ["Set, templates", *MASKS], rows)
    figure, row = panels(len(SETS))
    for (name, mask), (few, many) in results.items():
        axes, colour = row[SETS.index(name)], f"C{MASKS.index(mask)}"
        axes.plot(RATES, 100 * few, ":", color=colour)
        axes.plot(RATES, 100 * many, color=colour, label=mask)
        axes.set(title=name, xscale="log", xlabel="false positives per window")
    row[0].set_ylabel("miss rate, %")
    row[0].legend(title="250 templates; dotted, 100")
    plot("masks", figure)


if __name__ == "__main__":
    main()

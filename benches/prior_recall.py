"""The prior on `street`: recall against the number of windows, for each variant and setting."""

import time
from dataclasses import replace

import numpy as np
from dotboost import ContextPrior, PriorRecipe
from dotboost.geometry import boxes
from dotboost.metrics.summary import score
from publishing import panels, percent, plot, table
from sets import load, milliseconds, on_every_core, one_thread, trained

WINDOWS = [30, 100, 300, 1000, 3000]
DEFAULT, PAPER = PriorRecipe(), PriorRecipe.paper()
PLAIN = {"ranking_trees": 0, "moves": 0}
# Each variant's training arguments, and other ways to sample from the same trees.
VARIANTS = {
    "global Gaussian": ({"recipe": PriorRecipe(local=False)}, {}),
    "paper, Haar": ({"recipe": PAPER}, {"paper, weighted": {"weighted": True}}),
    "paper, HOG": ({"recipe": PAPER, "features": "hog"}, {}),
    "default": (
        {},
        {
            "default, no move": {"moves": 0},
            "default, no move or ranking": PLAIN,
            "default, weighted": {"weighted": True},
        },
    ),
    "default, HOG": ({"features": "hog"}, {}),
    "default, with position": ({"position": True}, {}),
}
SWEEPS = {
    **{
        f"patch of {side} px": {"recipe": replace(DEFAULT, patch=side)}
        for side in (40, 100, 160, 256)
    },
    **{f"position weight {weight}": {"position": weight} for weight in (0.02, 0.5)},
}


class Uniform:
    """Any position, with the sides of a training box."""

    def __init__(self):
        self.sides = boxes.sides(np.vstack([sample.xyxy for sample in load("street", "train")]))

    def propose(self, image, n, seed):
        rng = np.random.default_rng(seed)
        return boxes.around(rng.random((n, 2)) * image.shape[1::-1], rng.choice(self.sides, n))


def recalls(prior):
    """By split and number of windows. Each frame has a seed of its own."""

    def found(sample, seed):
        image = sample.image()
        return [
            boxes.nearest(sample.xyxy, prior.propose(image, n, seed))[0] >= 0.5 for n in WINDOWS
        ]

    splits = (load("street", split) for split in ("test", "other-camera"))
    return [
        np.hstack([found(s, seed) for seed, s in enumerate(data)]).mean(axis=1) for data in splits
    ]


def train(arguments):
    return ContextPrior.train(load("street", "train"), **arguments)


def detector_rows(priors):
    (detector, _), test = trained("street"), load("street", "test")
    images = [sample.image() for sample in test]
    for name, prior in priors.items():
        found = [detector.detect(image, 0, prior=prior) for image in images]
        result = score(test, found, {0: "person"}, 0.5)
        elapsed = milliseconds(
            lambda image, prior=prior: detector.detect(image, prior=prior), images, 2
        )
        yield [name, percent(result.ap50), f"{elapsed:.2f}"]


def main():
    start = time.perf_counter()
    default = train({})
    seconds = time.perf_counter() - start
    jobs = {name: arguments for name, (arguments, _) in VARIANTS.items()} | SWEEPS
    priors = dict(zip(jobs, on_every_core(train, jobs.values()), strict=True))
    compared = {"uniform": Uniform()}
    for name, (_, others) in VARIANTS.items():
        compared |= {name: priors[name]} | {
            n: priors[name].with_sampling(**s) for n, s in others.items()
        }
    swept = {name: priors[name] for name in SWEEPS}
    paper = priors["paper, Haar"]
    swept |= {
        f"paper, windows per patch: {n}": paper.with_sampling(windows_per_patch=n)
        for n in (1, 5, 100)
    }
    results = dict(
        zip(compared | swept, on_every_core(recalls, (compared | swept).values()), strict=True)
    )

    rows = [[name, *map(percent, *results[name])] for name in compared]
    table("prior-recall", ["Windows", *WINDOWS], rows)
    table(
        "prior-sweeps",
        ["Windows", 100, 1000],
        [[name, *map(percent, *results[name])][::2][:3] for name in swept],
    )
    figure, row = panels(2)
    for at, (axes, title) in enumerate(zip(row, ("same camera", "other camera"), strict=True)):
        for index, name in enumerate(compared):
            axes.plot(WINDOWS, 100 * results[name][at], "--" if index > 9 else "-", label=name)
        axes.set(title=title, xscale="log", xlabel="windows", ylim=(0, 101))
    row[0].set_ylabel("recall at IoU 0.5, %")
    row[1].legend(fontsize="x-small", loc="center left", bbox_to_anchor=(1, 0.5))
    plot("prior-recall", figure)

    one_thread()
    choices = {"none": None, "default": default, "with position": priors["default, with position"]}
    table("prior-detector", ["Prior", "AP50", "ms"], list(detector_rows(choices)))
    table("prior-training", ["Training on two cores, s"], [[f"{seconds:.1f}"]])


if __name__ == "__main__":
    main()

"""Flat parts that lean, over photographs, matched with and without `tilt`."""

import sys

import numpy as np
from dotboost import Matcher
from publishing import table
from rendered import Part, photographed, photographs
from sets import milliseconds, one_thread

SIZE, TILTS = 128, (10, 20, 30)
SHAPES = 6 if "--quick" in sys.argv else 25
CENTRES = np.array([(170, 125), (470, 125), (170, 355), (470, 355)])


def scene(rng, part, tilt, contrast):
    image = 128 + (photographs(rng, 640, 480) - 128) * contrast
    centres = CENTRES + rng.uniform(-20, 20, CENTRES.shape)
    for centre in centres:
        part.leaning(tilt, rng.uniform(0, 360)).draw(image, centre, rng.uniform(-180, 180))
    return photographed(rng, image), centres


def errors(found, centres):
    return np.linalg.norm(found.center - centres[:, None], axis=2).min(axis=1, initial=np.inf)


def trial(seed):
    """For each tilt and matcher: the errors over strong clutter and over dimmed, and the time."""
    rng = np.random.default_rng(seed)
    part = Part.random(rng, SIZE)
    matchers = [Matcher().add(part.template(), tilt=tilt) for tilt in (0, max(TILTS))]
    for tilt in TILTS:
        scenes = [scene(rng, part, tilt, contrast) for contrast in (1, 0.35)]
        for matcher in matchers:
            each = [errors(matcher.match(image), centres) for image, centres in scenes]
            yield np.append(each, milliseconds(matcher.match, [scenes[0][0]]))


def cells(trials):
    strong, dimmed = np.split(trials[:, :-1], 2, axis=1)
    found = f"{100 * (strong < 3).mean():.0f}"
    error = " / ".join(f"{np.mean(own[own < 3]):.3f}" for own in (dimmed, strong))
    return [found, error, f"{np.median(trials[:, -1]):.2f}"]


if __name__ == "__main__":
    one_thread()
    # The defaults were chosen on the seeds below 1,000.
    first = 0 if "--tuning" in sys.argv else 1000
    results = np.array([list(trial(seed)) for seed in range(first, first + SHAPES)]).swapaxes(0, 1)
    columns = ["Found per 100", "Error, px", "ms"]
    table(
        "tilt",
        ["Lean, degrees", *columns, *(f"With `tilt=30`: {columns[0].lower()}", *columns[1:])],
        [
            [tilt, *cells(results[2 * at]), *cells(results[2 * at + 1])]
            for at, tilt in enumerate(TILTS)
        ],
    )

"""The matcher on real parts, and on parts rendered at exact poses."""

import sys

import numpy as np
from dotboost import Matcher
from dotboost.io.images import as_pixels
from dotboost.matcher.build.masks import DEFAULT_MODE
from publishing import table
from rendered import Part, scene
from sets import folder, milliseconds, on_every_core, one_thread

EXPECTED = {
    "leds": "36 to 40",
    "ring": "24",
    "clips": "3",
    "clips-on-gear": "4",
    "large": "15 to 21",
    "turned": "1",
    "crosses": "2, or 3 with the damaged one",
}
SHAPES = 50


def real_row(name, polarity=True):
    matcher = Matcher().add(folder("parts") / f"{name}-template.png", polarity=polarity)
    image = as_pixels(next(folder("parts").glob(f"{name}-scene.*")))
    label = (name, EXPECTED[name]) if polarity else (f"{name}, `polarity=False`", "3, or 4")
    return [*label, len(matcher.match(image)), f"{milliseconds(matcher.match, [image]):.1f}"]


def trial(seed, mode=DEFAULT_MODE):
    """Misses and false matches over strong clutter, and the pose errors over dimmed clutter."""
    rng = np.random.default_rng(seed)
    part = Part.random(rng, rng.uniform(48, 160))
    matcher = Matcher(mode).add(part.template(), scales=(0.8, 1.25))
    missed = false = 0
    errors = []
    for dimmed in (False, False, True):
        image, poses = scene(rng, part, dimmed)
        found, right = matcher.match(image), 0
        for x, y, angle, scale, hidden in poses:
            shift = np.hypot(*(found.center - (x, y)).T)
            turn = np.abs((found.angle - angle + 180) % 360 - 180)
            for at in np.flatnonzero((shift < 3) & (turn < 5))[:1]:
                right += 1
                if dimmed and not hidden and part.size * scale > 100:
                    errors.append((shift[at], turn[at], 100 * abs(found.scale[at] / scale - 1)))
        if not dimmed:
            missed, false = missed + len(poses) - right, false + len(found) - right
    return missed, false, errors


def main():
    # The defaults were chosen on the seeds below 1,000.
    first = 0 if "--tuning" in sys.argv else 1000
    missed, false, errors = zip(*on_every_core(trial, range(first, first + SHAPES)), strict=True)
    errors, parts = np.array([row for rows in errors for row in rows]), 8 * SHAPES
    row = [parts, *(f"{100 * sum(count) / parts:.2f}" for count in (missed, false)), len(errors)]
    header = [
        "Parts",
        "Missed per 100",
        "False per 100",
        "Poses measured",
        "Error, px",
        "Degrees",
        "Scale, %",
    ]
    table("rendered", header, [row + [f"{mean:.3f}" for mean in errors.mean(axis=0)]])
    one_thread()
    table(
        "parts",
        ["Scene", "Expected", "Found", "ms"],
        [*map(real_row, EXPECTED), real_row("crosses", False)],
    )


if __name__ == "__main__":
    main()

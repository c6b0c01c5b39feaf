"""A full turn, pose included, against linemod at 5-degree steps. One thread each."""

import numpy as np
from dotboost import Matcher
from linemod import linemod
from publishing import table
from rendered import Part, photographed, photographs
from sets import milliseconds, one_thread

CASES = [(640, 480, 128, 9), (2592, 1944, 256, 3), (4000, 3000, 512, 3)]


def row(width, height, size, count):
    rng = np.random.default_rng([1000, size])
    part, scenes = Part.random(rng, size), []
    for _ in range(count):
        image = photographs(rng, width, height)
        for across in (0.2, 0.5, 0.8):
            part.draw(
                image, (across * width, rng.uniform(0.3, 0.7) * height), rng.uniform(-180, 180)
            )
        scenes.append(photographed(rng, image))
    matcher = Matcher().add(part.template())
    adding = milliseconds(lambda picture: Matcher().add(picture), [part.template()])
    ours = np.median([milliseconds(matcher.match, [scene], passes=5) for scene in scenes])
    _, theirs = linemod([(part.template(), "part")], scenes, range(0, 360, 5), 80)
    found = f"{sum(len(matcher.match(scene)) for scene in scenes)} of {3 * count}"
    return [
        f"{width} x {height}, {size} px",
        f"{adding:.0f}",
        found,
        f"{ours:.2f}",
        f"{theirs:.1f}",
        f"{theirs / ours:.0f}x",
    ]


if __name__ == "__main__":
    one_thread()
    header = ["Scene, part", "`add`, ms", "Found", "`match`, ms", "linemod, ms", "Gain"]
    table("matcher-speed", header, [row(*case) for case in CASES])

"""`Matcher.differences` on circuit boards and on rendered parts, and the guide's picture."""

import sys
import time

import cv2
import numpy as np
from dotboost import Matcher
from dotboost.geometry import boxes
from dotboost.geometry.warping import turning
from dotboost.io.images import as_pixels
from dotboost.viz.sheets import fitted
from flawed import FLAWS, GROUNDS, Printed
from publishing import panels, percent, plot, table
from sets import load, on_every_core

SHAPES = 100
FRAME = 1000
# A rendered flaw is found if the centre of a box is within this many pixels of its own.
NEAR = 8


def board_trial(index):
    """Faults found, faults, boxes, whether the board was matched, and the CPU seconds taken."""
    sample, rng = load("boards", "test")[index], np.random.default_rng(index)
    faulty = sample.image()
    good = as_pixels(sample.path.with_name(sample.path.name.replace("faulty", "good")))
    middle = np.divide(faulty.shape[1::-1], 2)
    pose = cv2.getRotationMatrix2D(middle, rng.uniform(-180, 180), 1)
    pose[:, 2] += FRAME / 2 - middle + rng.uniform(-30, 30, 2)
    scene = cv2.warpAffine(faulty, pose, (FRAME, FRAME), borderValue=[rng.uniform(0, 255)] * 3)

    matcher = Matcher().add(good)
    found = matcher.match(scene, max_matches=1)
    start = time.process_time()
    places = matcher.differences(scene, found)
    seconds = time.process_time() - start
    centres = (boxes.centres(places.xyxy) - pose[:, 2]) @ np.linalg.inv(pose[:, :2]).T
    truth, hit = sample.xyxy, set()
    for centre in centres:
        inside = ((truth[:, :2] <= centre) & (centre <= truth[:, 2:])).all(axis=1)
        hit.update(sorted(set(np.flatnonzero(inside)) - hit)[:1])
    return len(hit), len(truth), len(places), len(found), seconds


def board_row(name, trials):
    hits, faults, places, matched, seconds = np.sum(trials, axis=0)
    shares = hits / places, hits / faults, 2 * hits / (faults + places)
    counts = f"{matched:.0f} of {len(trials)}", int(faults)
    return [name, *counts, *map(percent, shares), f"{1000 * seconds / matched:.0f}"]


def part_trial(seed):
    """On each ground: whether a good part was not called good, and whether each flaw was found."""
    rng = np.random.default_rng(seed)
    part = Printed.random(rng)
    picture, mask = part.sample(rng)
    matcher = Matcher().add(picture, mask=mask if seed % 3 == 0 else None)

    def inspect(scene):
        return matcher.differences(scene, matcher.match(scene, max_matches=1))

    def is_found(flaw, ground):
        flawed, place = part.flawed(rng, flaw)
        scene, centre, angle = flawed.scene(rng, ground)
        errors = boxes.centres(inspect(scene).xyxy) - (turning(np.radians(angle)) @ place + centre)
        return (np.hypot(*errors.T) < NEAR).any()

    return [
        [inspect(part.scene(rng, ground)[0]).verdicts != ["good"]]
        + [is_found(flaw, ground) for flaw in FLAWS]
        for ground in GROUNDS
    ]


def draw_guide():
    rng = np.random.default_rng(7)
    part = Printed.random(rng)
    picture, _ = part.sample(rng)
    matcher = Matcher().add(picture)
    pictures = {"The good sample": picture}
    for flaw, ground in zip([None, "chip", "hairline"], GROUNDS, strict=False):
        scene, _, _ = (part.flawed(rng, flaw)[0] if flaw else part).scene(rng, ground)
        drawn = matcher.differences(scene, matcher.match(scene))
        pictures[f"With a {flaw}" if flaw else "In other light"] = drawn.draw(scene)
    figure, axes = panels(len(pictures))
    figure.set_size_inches(10, 2.8)
    for one, (title, pixels) in zip(axes, pictures.items(), strict=True):
        one.imshow(fitted(pixels, 300)[..., ::-1])
        one.set_title(title)
        one.axis("off")
    plot("inspection", figure)


def main():
    trials = on_every_core(board_trial, range(len(load("boards", "test"))))
    header = ["Boards", "Matched", "Faults", "Precision", "Recall", "F1", "ms per board"]
    # The settings were chosen on the even-numbered boards.
    halves = {"Even-numbered": trials[::2], "Odd-numbered": trials[1::2], "All": trials}
    table("boards", header, [board_row(name, some) for name, some in halves.items()])

    # The settings were chosen on the seeds below 1,000.
    first = 0 if "--tuning" in sys.argv else 1000
    shares = np.mean(on_every_core(part_trial, range(first, first + SHAPES)), axis=0)
    named = [*zip(GROUNDS, shares, strict=True), ("all", shares.mean(axis=0))]
    header = ["Background", "False verdicts, %", *(f"{flaw.title()} found, %" for flaw in FLAWS)]
    table("flaws", header, [[name.capitalize(), *map(percent, row)] for name, row in named])
    draw_guide()


if __name__ == "__main__":
    main()

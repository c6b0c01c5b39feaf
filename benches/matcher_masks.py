"""The modes of mask learning: what each loses, and what it costs."""

import time

import cv2
import numpy as np
from dotboost import Matcher
from dotboost.matcher.build.masks import MODES
from matcher_accuracy import trial
from matcher_limits import crops
from publishing import table
from rendered import photographs
from sets import milliseconds, one_thread

SHAPES, SCENES, SIDES = 25, 25, (20, 32, 64, 128)
WIDTH, HEIGHT = 640, 480


def crop_trials(seed):
    """Crops of a scene, each with that scene turned about it and made noisy."""
    rng = np.random.default_rng(seed)
    image = photographs(rng, WIDTH, HEIGHT).astype(np.uint8)
    for side in SIDES:
        crop, corner = next(crops(rng, image, side))
        centre = corner + side / 2
        turn = cv2.getRotationMatrix2D(centre - 0.5, rng.uniform(-180, 180), 1)
        turn[:, 2] += np.array([WIDTH, HEIGHT]) / 2 - centre
        scene = cv2.warpAffine(image, turn, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC)
        yield crop, np.clip(scene + rng.normal(0, 2, scene.shape), 0, 255).astype(np.uint8)


def row(mode, trials):
    missed, false, _ = zip(*(trial(seed, mode) for seed in range(1000, 1000 + SHAPES)), strict=True)
    lost, adding, matching = 0, [], []
    for crop, scene in trials:
        start = time.process_time()
        matcher = Matcher(mode).add(crop)
        adding.append(1000 * (time.process_time() - start))
        errors = np.hypot(*(matcher.match(scene).center - (WIDTH / 2, HEIGHT / 2)).T)
        lost += not (errors < 1.5).any()
        matching.append(milliseconds(matcher.match, [scene], passes=2))
    return [
        f"`{mode}`",
        f"{sum(missed)} of {8 * SHAPES}",
        sum(false),
        f"{lost} of {len(trials)}",
        f"{np.median(adding):.0f}",
        f"{np.median(matching):.1f}",
    ]


if __name__ == "__main__":
    one_thread()
    trials = [one for seed in range(1000, 1000 + SCENES) for one in crop_trials(seed)]
    header = ["Mode", "Parts missed", "False matches", "Crops lost", "`add`, ms", "`match`, ms"]
    table("matcher-masks", header, [row(mode, trials) for mode in MODES])

"""OpenCV's HOG people detector on `street`: behind each prior, and against our own detector."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from dotboost import Detections, PriorRecipe
from dotboost.geometry import boxes
from dotboost.metrics.summary import score
from peer import run_job
from prior_recall import train
from publishing import percent, table
from sets import CACHE, load, milliseconds, on_every_core, one_thread, trained

BUDGETS = [100, 350, 1000]
PRIORS = {
    "global Gaussian": {"recipe": PriorRecipe(local=False)},
    "default": {},
    "default, with position": {"position": True},
}


def run(data, runs):
    """Each run's detections and milliseconds. Two processes take half of the frames each."""
    files = [str(sample.path) for sample in data]
    jobs = [
        {"images": half, "runs": runs}
        for half in (files[: len(files) // 2], files[len(files) // 2 :])
    ]
    with ThreadPoolExecutor(2) as pool:
        for first, second in zip(*pool.map(run_job, ["hog"] * 2, jobs), strict=True):
            found = [
                Detections(
                    boxes.as_boxes(xyxy, "boxes"), np.array(scores), np.zeros(len(scores), int)
                )
                for xyxy, scores in first["found"] + second["found"]
            ]
            yield score(data, found, {0: "person"}, 0), (first["ms"] + second["ms"]) / 2


def search(priors):
    test, runs = load("street", "test"), [{"stride": 4, "height": 50, "least": -1}]
    CACHE.mkdir(exist_ok=True)
    for name, prior in priors.items():
        path = CACHE / f"prior-{len(runs)}.dotboost"
        prior.save(path)
        runs += [{"prior": str(path), "budget": budget, "name": name} for budget in BUDGETS]
    results = list(run(test, runs))
    rows = [
        [
            one.get("name", "full scan"),
            one.get("budget", ""),
            percent(result.curve.log_average_miss_rate),
            f"{ms:.0f}",
            f"{results[0][1] / ms:.0f}x",
        ]
        for one, (result, ms) in zip(runs, results, strict=True)
    ]
    table("hog-search", ["Prior", "Windows", "Log-average miss rate", "ms", "Gain"], rows)


def speed(prior):
    one_thread()
    few, (detector, _) = load("street", "test")[::15], trained("street")
    scan = {"stride": 8, "height": detector.min_size / 0.41**0.5, "least": 0}
    (_, single), (_, multiple) = run(few, [{"single": True}, scan])
    images = [sample.image() for sample in few]
    pairs = {
        "5,000 proposals; one single-scale `detect`": (
            milliseconds(lambda image: prior.propose(image, 5000), images, 5),
            single,
        ),
        "`Detector.detect`; `detectMultiScale` over the same sizes": (
            milliseconds(detector.detect, images),
            multiple,
        ),
    }
    rows = [
        [name, f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.0f}x"]
        for name, (ours, theirs) in pairs.items()
    ]
    table("hog-speed", ["Ours; HOG's", "ms", "HOG, ms", "Gain"], rows)


if __name__ == "__main__":
    priors = dict(zip(PRIORS, on_every_core(train, PRIORS.values()), strict=True))
    search(priors)
    speed(priors["default"])

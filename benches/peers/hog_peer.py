# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy", "opencv-contrib-python-headless<5"]
# ///
"""Run OpenCV's HOG people detector on one thread, and print its detections and times as JSON.

`uv run --script hog_peer.py JOB.json`. The job lists `images` and `runs`. A run is a full scan at
a `stride`, from people `height` pixels tall; one `single` scale; or a `prior` file with a `budget`.
"""

import json
import sys
import time
from pathlib import Path

import cv2
import numpy as np

# OpenCV 4 and 5 cannot share an environment, so the checkout's own dotboost is used as it is built.
sys.path += [str(Path(__file__).parents[2] / folder) for folder in ("python", "examples")]
import dotboost
from dotboost import _core
from dotboost.geometry import boxes
from hog_search import GRID, HOG, hog_scores


def full_scan(run):
    """The enlargement is not timed."""
    zoom, stride = 96 / run["height"], (run["stride"],) * 2

    def scan(image):
        large = cv2.resize(image, None, fx=zoom, fy=zoom)
        start = time.perf_counter()
        windows, scores = HOG.detectMultiScale(
            large,
            hitThreshold=run["least"],
            winStride=stride,
            padding=(16, 16),
            scale=1.05,
            groupThreshold=0,
        )
        elapsed = time.perf_counter() - start
        x, y, width, height = np.reshape(windows, (-1, 4)).T / zoom
        people = boxes.around(
            np.column_stack([x + width / 2, y + height / 2]), 0.75 * np.outer(height, [0.41, 1])
        )
        order = np.argsort(-np.ravel(scores), kind="stable")
        kept = order[_core.suppress(people[order], (0.4, 0.7))]
        return people[kept], np.ravel(scores)[kept], elapsed

    return scan


def timed(job):
    def scan(image):
        start = time.perf_counter()
        xyxy, scores = job(image)
        return xyxy, scores, time.perf_counter() - start

    return scan


def scanner(run):
    if "stride" in run:
        return full_scan(run)
    if "single" in run:
        once = timed(lambda image: (HOG.detect(image)[0][:0], []))
        return lambda image: min((once(image) for _ in range(5)), key=lambda result: result[2])
    prior = dotboost.load(run["prior"])

    def search(image):
        found = prior.search(image, hog_scores, run["budget"], grid=GRID)
        return found.xyxy, found.confidence

    return timed(search)


def main(job):
    cv2.setNumThreads(1)
    dotboost.set_num_threads(1)
    results = []
    for run in job["runs"]:
        scan = scanner(run)
        xyxy, scores, times = zip(*(scan(cv2.imread(file)) for file in job["images"]), strict=True)
        found = [
            [np.asarray(part).tolist() for part in pair] for pair in zip(xyxy, scores, strict=True)
        ]
        results.append({"found": found, "ms": 1000 * float(np.mean(times))})
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))

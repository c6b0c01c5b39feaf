"""The real data sets, and models trained on them. DOTBOOST_DATA names their folder."""

import hashlib
import os
import subprocess
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import cv2
import dotboost
import numpy as np
from dotboost import Dataset, Detector, Recipe

# The sets have a few boxes that reach past their images.
warnings.simplefilter("ignore", dotboost.DotboostWarning)

CACHE = Path(__file__).parent / "cache"
SUITE = ["cars", "faces", "cards", "chess", "cells", "signs"]
WIDE_SUITE = [
    *("cars", "faces", "cards-classes", "chess-classes", "cells-classes", "signs"),
    *("craters", "solar", "boards"),
]


def folder(name):
    if not os.environ.get("DOTBOOST_DATA"):
        sys.exit("Set DOTBOOST_DATA to the folder of real data: see docs/benchmarks.md.")
    return Path(os.environ["DOTBOOST_DATA"], name)


def load(name, split):
    """A name like "chess-classes" keeps the set's own classes."""
    if name == "uiuc":
        return uiuc_crops() if split == "train" else uiuc_scenes(split)
    base, dash, classes = name.partition("-")
    return Dataset.load(folder(base) / f"{split}{dash}{classes}.json")


def uiuc_crops():
    return Dataset.from_crops(folder("uiuc/train/cars"), folder("uiuc/train/other"))


def uiuc_scenes(split):
    """The lists give each car's top, left and, in test-scale, width. A box is 100 x 40 in shape."""
    listing = folder("uiuc") / f"trueLocations{'_Scale' * (split == 'test-scale')}.txt"
    images, xyxy = [], []
    for line in filter(str.strip, listing.read_text().splitlines()):
        number, cars = line.split(":")
        places = [[*map(int, car.strip("()").split(",")), 100] for car in cars.split()]
        images.append(folder("uiuc") / split / f"test-{number}.png")
        xyxy.append([[x, y, x + width, y + 0.4 * width] for y, x, width, *_ in places])
    return Dataset.from_arrays(images, xyxy)


def mosaic(name, across, down):
    images = [sample.image() for sample in load(name, "test")[: across * down]]
    return np.vstack([np.hstack(images[row * across : (row + 1) * across]) for row in range(down)])


def one_thread():
    dotboost.set_num_threads(1)
    cv2.setNumThreads(1)


@cache
def _build():
    """A digest of the installed library, so that a cached model is never a stale one."""
    root = Path(dotboost.__file__).parent
    files = sorted(path for path in root.rglob("*") if path.suffix in (".py", ".so", ".pyd"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def trained(name, recipe=None, images=None, seed=0):
    """A detector and the CPU seconds that one thread took to train it, from the files up.

    `images` trains on only that many, drawn from those with objects.
    """
    recipe = recipe or Recipe()
    key = hashlib.sha256(repr((_build(), recipe, images, seed)).encode()).hexdigest()[:16]
    model, timing = CACHE / f"{name}-{key}.dotboost", CACHE / f"{name}-{key}.seconds"
    if not timing.exists():
        one_thread()
        data = load(name, "train")
        if images:
            labelled = [index for index, sample in enumerate(data) if sample.objects]
            data = data[np.random.default_rng(seed).permutation(labelled)[:images]]
        start = time.process_time()
        detector = Detector.train(data, recipe, seed=seed)
        elapsed = time.process_time() - start
        CACHE.mkdir(exist_ok=True)
        detector.save(model)
        timing.write_text(str(elapsed))
    return dotboost.load(model), float(timing.read_text())


def on_every_core(job, *arguments):
    """`map` over single-threaded processes. Not for jobs that time detection."""
    # In a forked child, OpenCV hangs when its number of threads is set.
    with ProcessPoolExecutor(None, get_context("spawn"), one_thread) as pool:
        return list(pool.map(job, *arguments))


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    # With bytecode cached, as after `pip install`.
    settings = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    return subprocess.run(
        command, env=settings, stdout=subprocess.PIPE, check=True, text=True
    ).stdout


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def milliseconds(job, inputs, passes=3, clock=time.process_time):
    """The mean time per input, in the fastest of a few passes over them all.

    Processor time suits one thread. For several, or for another process, pass a wall clock.
    """
    times = []
    for _ in range(passes):
        start = clock()
        for one in inputs:
            job(one)
        times.append(clock() - start)
    return 1000 * min(times) / len(inputs)

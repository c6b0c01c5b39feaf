"""Time and memory for ten times the pixels, the objects, the images and the classes."""

import multiprocessing
import sys
from functools import partial
from pathlib import Path

import dotboost
import numpy as np
from dotboost import ContextPrior, Detector, Matcher
from publishing import table
from rendered import Part, scene
from sets import CACHE, load, milliseconds, mosaic, on_every_core, one_thread, trained

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from memory import megabytes, reset_peak

PRIOR = CACHE / "scaling-prior.dotboost"


def detect_pixels(times):
    return partial(trained("chess")[0].detect, np.tile(mosaic("chess", 2, 2), (times, 1, 1)))


def detect_objects(times):
    image = np.tile(mosaic("chess", 2, 2), (10, 1, 1))
    image[len(image) * times // 10 :] = 128
    return partial(trained("chess")[0].detect, image)


def parts(count):
    """Some parts, and a scene that holds the first."""
    rng = np.random.default_rng(0)
    shapes = [Part.random(rng, 128) for _ in range(count)]
    return shapes, scene(np.random.default_rng(1), shapes[0], dimmed=False)[0]


def match_pixels(times):
    (part,), image = parts(1)
    return partial(Matcher().add(part.template()).match, np.tile(image, (2 * times, 2, 1)))


def match_classes(times):
    (shapes, image), matcher = parts(times), Matcher()
    for part in shapes:
        matcher.add(part.template())
    return partial(matcher.match, image)


def propose_pixels(times):
    image = np.tile(mosaic("street", 2, 2), (times, 1, 1))
    return partial(dotboost.load(PRIOR).propose, image, 5000 * times)


def stream_images(times):
    detector, files = trained("chess")[0], [s.path for s in load("chess", "test")[:50]] * times
    return lambda: sum(len(result.found) for result in dotboost.stream(detector, files))


def train_images(times):
    return partial(Detector.train, load("street", "train")[:: 10 // times])


# Each makes a job of some size. The number is how often to time it.
CASES = {
    "`detect`: pixels and objects, from 1.1 megapixels": (detect_pixels, 20),
    "`detect`: objects, in 11 megapixels": (detect_objects, 10),
    "`match`: pixels and objects, from 1.2 megapixels": (match_pixels, 20),
    "`match`: classes, from 1": (match_classes, 50),
    "`propose`: pixels and windows, from 1.2 megapixels": (propose_pixels, 20),
    "`stream`: images, from 50": (stream_images, 3),
    "`Detector.train`: images, from 48": (train_images, 1),
}


def measure(name, times):
    one_thread()
    make, passes = CASES[name]
    job = make(times)
    reset_peak()
    return milliseconds(lambda _: job(), [None], passes), megabytes("VmHWM")


def row(name):
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        (brief, small), (long, large) = (pool.apply(measure, (name, times)) for times in (1, 10))
    return [name, f"{brief:.1f}", f"{long / brief:.1f}x", f"{small:.0f}", f"{large:.0f}"]


if __name__ == "__main__":
    on_every_core(trained, ["chess"])
    ContextPrior.train(load("street", "train")[::10]).save(PRIOR)
    header = ["Ten times the", "ms before", "Time after", "MB before", "MB after"]
    table("scaling", header, list(map(row, CASES)))

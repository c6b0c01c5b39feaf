"""Start-up, overhead, the paper's case, threads and memory."""

import tempfile
from pathlib import Path
from time import perf_counter

import dotboost
import numpy as np
from dotboost import Detector, Recipe, _core
from dotboost.dot.cascade import NO_REJECTION
from publishing import table
from scaling import megabytes
from sets import (
    load,
    milliseconds,
    mosaic,
    on_every_core,
    one_thread,
    python,
    seconds,
    trained,
)


def start_up(scratch):
    trained("cells")[0].save(scratch / "model")
    commands = [
        ["-c", "import cv2, numpy"],
        ["-c", "import cv2, numpy, dotboost"],
        ["-c", "from dotboost import Detector"],
        ["-m", "dotboost", "detect", scratch / "model", load("cells", "test")[0].path],
    ]
    turns = [
        [milliseconds(lambda c: python(*c), [one], 1, perf_counter) for one in commands]
        for _ in range(20)
    ]
    bare, package, imported, command = np.min(turns, axis=0)
    yield "`import dotboost`, beyond `cv2` and `numpy`", f"{package - bare:.0f} ms"
    yield "`from dotboost import Detector`, beyond the same", f"{imported - bare:.0f} ms"
    yield "`dotboost detect` on one image, beyond the same", f"{command - bare:.0f} ms"


def overhead():
    detector, tiny = trained("cells")[0], [np.zeros((1, 1, 3), np.uint8)] * 5000
    yield (
        "A whole call to `detect` on one pixel",
        f"{1000 * milliseconds(detector.detect, tiny):.1f} µs",
    )


def paper_scale():
    """One scale is the frame at its own size."""
    detector, _ = trained("cells", Recipe.paper(rounds=(40, 100, 500)))
    size = float(np.sqrt(detector.cascades[0].window.inner.prod())) * detector.recipe.cell_pixels
    images = [sample.image() for sample in load("cells", "test")[:30]]
    record = detector._native.record()
    for cascade in record["cascades"]:
        cascade["rejection_thresholds"][:-1] = NO_REJECTION
    unpruned = Detector.from_core(_core.Detector(record))
    for name, model in (("with", detector), ("without", unpruned)):
        elapsed = milliseconds(
            lambda image, model=model: model.detect(image, None, size, size), images
        )
        yield (
            f"`Recipe.paper()`, 500 templates, one scale of 640 x 480, {name} the cascade",
            f"{elapsed:.2f} ms",
        )


def workload(name):
    """The seconds that a job takes, on the threads that are set."""
    if name == "training":
        data = load("chess", "train")
        return seconds(lambda: Detector.train(data))
    detector, _ = trained("street")
    if name == "a batch":
        files = [sample.path for sample in load("street", "test")]
        return seconds(lambda: list(dotboost.stream(detector, files)))
    return milliseconds(detector.detect, [mosaic("street", 6, 7)], 9, perf_counter) / 1000


def one_turn(name):
    """The seconds on one thread, on two, and on one in each of two processes."""
    one_thread()
    alone, apart = workload(name), np.mean(on_every_core(workload, [name] * 2))
    dotboost.set_num_threads(2)
    return alone, workload(name), apart


def threads():
    trained("street")
    for name in ("a 13-megapixel image", "a batch", "training"):
        alone, together, apart = np.min([one_turn(name) for _ in range(3)], axis=0)
        gain, best = alone / together, 2 * alone / apart
        yield (
            f"Two threads against one, {name}",
            f"{gain:.2f}x, {gain / best:.0%} of two processes' {best:.2f}x",
        )
    one_thread()


def training_peak(name):
    dotboost.set_num_threads(None)
    Detector.train(load(name, "train"))
    return megabytes("VmHWM")


def memory():
    (peak,) = on_every_core(training_peak, ["signs"])
    yield "Peak memory when training on `signs`", f"{peak:.0f} MB"


def main():
    one_thread()
    with tempfile.TemporaryDirectory() as scratch:
        parts = [
            start_up(Path(scratch)),
            overhead(),
            paper_scale(),
            threads(),
            memory(),
        ]
        table("limits", ["Path", "Measured"], [row for part in parts for row in part])


if __name__ == "__main__":
    main()

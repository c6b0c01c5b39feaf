"""Start-up, overhead, threads, scaling, memory and batch throughput."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import dotboost
import numpy as np
from dotboost import Detector, Recipe
from dotboost.cascade import NO_FLOOR
from dotboost.threads import parallel_map
from publishing import table
from sets import folder, load, milliseconds, on_every_core, one_thread, trained

FILES = 10_000
# Linux's own figure. That of `getrusage` starts from the parent's peak.
PEAK = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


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


def start_up(scratch):
    trained("cells")[0].save(scratch / "model")
    commands = [
        ["-c", "import cv2, numpy"],
        ["-c", "from dotboost import Detector"],
        ["-m", "dotboost", "detect", scratch / "model", load("cells", "test")[0].path],
    ]
    bare, imported, command = (
        milliseconds(lambda c: python(*c), [one], passes=10) for one in commands
    )
    yield "`from dotboost import Detector`, beyond `cv2` and `numpy`", f"{imported - bare:.0f} ms"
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
    whole = [
        cascade.with_floors([NO_FLOOR] * 499 + [cascade.floors[-1]])
        for cascade in detector.cascades
    ]
    unpruned = replace(detector, _assembly=replace(detector._assembly, cascades=whole))
    for name, model in (("with", detector), ("without", unpruned)):
        elapsed = milliseconds(
            lambda image, model=model: model.detect(image, None, size, size), images
        )
        yield (
            f"`Recipe.paper()`, 500 templates, one scale of 640 x 480, {name} the cascade",
            f"{elapsed:.2f} ms",
        )


def mosaic(name, across, down):
    images = [sample.image() for sample in load(name, "test")[: across * down]]
    return np.vstack([np.hstack(images[row * across : (row + 1) * across]) for row in range(down)])


def workload(name):
    """The seconds that a job takes, on the threads that are set."""
    if name == "training":
        data = load("chess", "train")
        return seconds(lambda: Detector.train(data))
    detector, _ = trained("street")
    if name == "a batch":
        files = [sample.path for sample in load("street", "test")]
        return seconds(lambda: list(dotboost.stream(detector, files)))
    return milliseconds(detector.detect, [mosaic("street", 6, 7)] * 3) / 1000


def threads():
    trained("street")
    for name in ("a 13-megapixel image", "a batch", "training"):
        one_thread()
        alone, apart = workload(name), np.mean(on_every_core(workload, [name] * 2))
        dotboost.set_num_threads(2)
        gain, best = alone / workload(name), 2 * alone / apart
        yield (
            f"Two threads against one, {name}",
            f"{gain:.2f}x, {gain / best:.0%} of two processes' {best:.2f}x",
        )
    one_thread()


def scaling():
    detector, _ = trained("chess")
    small, large = (
        milliseconds(detector.detect, [np.tile(mosaic("chess", 2, 2), (n, 1, 1))]) for n in (1, 10)
    )
    yield "Ten times the pixels and the objects", f"{large / small:.1f}x the time"


def memory():
    code = (
        f"import dotboost as d; d.Detector.train(d.Dataset.load({str(folder('signs'))!r})); {PEAK}"
    )
    yield "Peak memory when training on `signs`", f"{int(python('-c', code)) / 1024:.0f} MB"


def batch(scratch):
    """The test photos of `cells` again and again: as they are, and enlarged with their objects."""
    detector, cores = trained("cells")[0], os.cpu_count()
    dotboost.set_num_threads(cores)
    for zoom in (1, 2):
        (pictures := scratch / f"zoom-{zoom}").mkdir()
        samples = load("cells", "test")
        for index in range(FILES):
            if index < len(samples):
                image = cv2.resize(
                    samples[index].image(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC
                )
                cv2.imwrite(str(pictures / f"{index}.jpg"), image)
            else:
                (pictures / f"{index}.jpg").hardlink_to(pictures / f"{index % len(samples)}.jpg")
        files = list(map(str, pictures.iterdir()))
        decoding = seconds(lambda files=files: sum(map(len, parallel_map(cv2.imread, files))))
        command = [
            "-m",
            "dotboost",
            "detect",
            scratch / "model",
            pictures,
            "--min-size",
            zoom * detector.min_size,
        ]
        whole = seconds(lambda command=command: python(*command))
        rate = f"{FILES / whole:.0f} a second, {decoding / whole:.0%} of decoding alone"
        yield (
            f"`dotboost detect` on {FILES:,} JPEGs of {640 * zoom} x {480 * zoom}, {cores} cores",
            rate,
        )


def main():
    one_thread()
    with tempfile.TemporaryDirectory() as scratch:
        parts = [
            start_up(Path(scratch)),
            overhead(),
            paper_scale(),
            scaling(),
            threads(),
            memory(),
            batch(Path(scratch)),
        ]
        table("limits", ["Path", "Measured"], [row for part in parts for row in part])


if __name__ == "__main__":
    main()

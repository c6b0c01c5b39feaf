"""The C library's size, a whole process's time and memory, and a frame's time beside Python's.

It needs Linux, CMake and GNU time. `python benches/native.py MODEL` takes a saved detector of cars
in place of training one.
"""

import ctypes
import re
import subprocess
import sys
import time
from ctypes import byref, c_double, c_int32, c_size_t, c_void_p
from pathlib import Path

import cv2
import dotboost
import numpy as np
from publishing import DOCS, table
from sets import CACHE, load, one_thread, trained

FOLDER = CACHE / "native"
VGA, FRAMES, PASSES = (640, 480), 20, 7
BGR = 2


class Image(ctypes.Structure):
    _fields_ = (
        *[("data", c_void_p), ("width", c_size_t), ("height", c_size_t), ("stride", c_size_t)],
        *[("format", c_int32), ("sample", c_int32), ("black", c_double), ("white", c_double)],
    )


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def whole_process(model, frame):
    """The C example's best milliseconds from start to exit, and its peak megabytes."""
    cv2.imwrite(FOLDER / "frame.ppm", frame)
    command, times = [FOLDER / "detect", model, FOLDER / "frame.ppm"], []
    for _ in range(PASSES):
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(1000 * (time.perf_counter() - start))
    return min(times), int(run("time", "--format=%M", *command).split()[-1]) * 1024 / 1e6


def per_frame(path, model, frames):
    """CPU milliseconds a frame on one thread, through the C library and through Python."""
    library, handle, results = ctypes.CDLL(path), c_void_p(), c_void_p()
    library.dotboost_set_num_threads(c_size_t(1))
    assert library.dotboost_model_load(bytes(model), byref(handle)) == 0

    def in_c(frame):
        image = Image(frame.ctypes.data, *VGA, 0, BGR)
        assert library.dotboost_detect(handle, byref(image), None, byref(results)) == 0
        library.dotboost_results_free(results)

    def timed(job, frame):
        start = time.process_time()
        job(frame)
        return 1000 * (time.process_time() - start)

    jobs = in_c, dotboost.load(model).detect
    times = [[[timed(job, frame) for frame in frames] for job in jobs] for _ in range(PASSES)]
    return np.min(times, axis=0).mean(axis=1)


if __name__ == "__main__":
    one_thread()
    run("cmake", "-S", DOCS.parent / "examples/c", "-B", FOLDER, "-DCMAKE_BUILD_TYPE=Release")
    run("cmake", "--build", FOLDER)
    library, model = FOLDER / "dotboost/lib/libdotboost.so", FOLDER / "cars.dotboost"
    given = [Path(word) for word in sys.argv[1:] if word.endswith(".dotboost")]
    (dotboost.load(given[0]) if given else trained("cars")[0]).save(model)
    frames = [cv2.resize(sample.image(), VGA) for sample in load("cars", "test")[:FRAMES]]
    milliseconds, megabytes = np.median([whole_process(model, frame) for frame in frames], axis=0)
    in_c, in_python = per_frame(library, model, frames)
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", run("readelf", "--dynamic", library))
    rows = [
        ["The shared library", f"{library.stat().st_size / 1e6:.2f} MB"],
        ["It needs", ", ".join(needed)],
        ["A process that loads a detector and answers for one frame", f"{milliseconds:.1f} ms"],
        ["Its peak memory", f"{megabytes:.1f} MB"],
        ["Each later frame, on one thread", f"{in_c:.2f} ms"],
        ["The same from Python", f"{in_python:.2f} ms"],
    ]
    table("native", ["Measure", "Value"], rows)

"""Where a frame's time goes, and what each instruction set is worth."""

import os
import subprocess
import sys

import numpy as np
from dotboost import Detector, _core
from publishing import table
from sets import SUITE, load, milliseconds, on_every_core, one_thread, trained

LEVELS = ["avx512", "avx2", "sse4.2", "sse2", "neon"]


def frames(name):
    return [sample.image() for sample in load(name, "test")[:40]]


def stage_row(name):
    """Each stage is the time that it adds to a detector cut short before it."""
    (detector, _), images = trained(name), frames(name)
    record = detector._native.record()
    blind = [
        cascade | {"rejection_thresholds": np.full_like(cascade["rejection_thresholds"], 1 << 14)}
        for cascade in record["cascades"]
    ]
    # The first verifier stage follows the plain cascade, whose own work is suppression.
    cuts = [{"cascades": blind, "stages": []}]
    cuts += [{"stages": record["stages"][:count]} for count in (0, 1, 2, None)]
    models = [Detector.from_core(_core.Detector(record | cut)) for cut in cuts]
    # The best of several turns on each image, since differences magnify noise.
    turns = [
        [[milliseconds(model.detect, [image], 1) for image in images] for model in models]
        for _ in range(8)
    ]
    totals = np.min(turns, axis=0).mean(axis=1)
    reading = milliseconds(np.max, images, 5)
    return [name, *(f"{ms:.2f}" for ms in (reading, *np.diff([0, *totals]), totals[-1]))]


def level_row(level):
    command = [sys.executable, __file__, "--one-level"]
    output = subprocess.run(
        command,
        env={**os.environ, "DOTBOOST_SIMD": level},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return output.stdout.split()


def main():
    one_thread()
    if "--one-level" in sys.argv:
        if _core.simd_level() == os.environ["DOTBOOST_SIMD"]:
            print(
                _core.simd_level(),
                *(f"{milliseconds(trained(n)[0].detect, frames(n), 2):.2f}" for n in SUITE),
            )
        return
    on_every_core(trained, SUITE)
    header = [
        "Set",
        "Read once",
        "Pyramid, coding, first template",
        "Rest of the scan",
        "Coarse verifier",
        "Fine verifier",
        "Later stages",
        "All",
    ]
    table("stages", header, list(map(stage_row, SUITE)))
    table("levels", ["`DOTBOOST_SIMD`", *SUITE], list(filter(None, map(level_row, LEVELS))))


if __name__ == "__main__":
    main()

"""`dotboost demo`."""

import time
from pathlib import Path

import click
import numpy as np

from dotboost import _core
from dotboost.cli import options
from dotboost.cli.bars import progress_bars
from dotboost.data.generated import robots
from dotboost.detector.model import Detector
from dotboost.detector.recipe import Recipe
from dotboost.evaluation.running import evaluate
from dotboost.io.images import write_image

_PICTURE = Path("dotboost-demo.png")
_FRAMES = 20


@click.command()
@options.threads
def demo() -> None:
    """Train on generated pictures, and draw the detections into dotboost-demo.png."""
    options.check_output(_PICTURE, may_exist=True)
    training, unseen = robots(_FRAMES, seed=1), robots(_FRAMES, seed=2)
    objects = sum(len(sample.objects) for sample in training)
    click.echo(f"This data is generated: {objects} robots over clutter, in {_FRAMES} frames.")
    start = time.perf_counter()
    with progress_bars() as progress:
        detector = Detector.train(training, Recipe(effort=0.5), progress=progress)
    click.echo(f"Trained in {time.perf_counter() - start:.1f} s.")

    figures = evaluate(detector, unseen).figures()
    click.echo(
        f"On {_FRAMES} new frames: AP50 {figures['ap50']:.1%}, "
        f"precision {figures['precision']:.1%}, recall {figures['recall']:.1%}."
    )
    frames = [sample.image() for sample in unseen]
    start = time.perf_counter()
    found = [detector.detect(frame) for frame in frames]
    milliseconds = 1000 * (time.perf_counter() - start) / len(frames)
    click.echo(f"Detection takes {milliseconds:.2f} ms per 640 x 480 frame ({_core.simd_level()}).")

    drawn = [detections.draw(frame) for detections, frame in zip(found[:4], frames, strict=False)]
    write_image(_PICTURE, np.vstack([np.hstack(drawn[:2]), np.hstack(drawn[2:])]))
    click.echo(f"Drew four of them into {_PICTURE}.")

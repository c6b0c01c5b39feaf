"""`dotboost detect`."""

from pathlib import Path
from typing import Any

import click

from dotboost.cli import options
from dotboost.cli.running import run, run_options
from dotboost.detector.model import Detector
from dotboost.prior.model import ContextPrior


@click.command()
@click.argument("model", type=options.PATH)
@click.option("--min-size", type=float, help="The smallest object, in pixels. Larger is faster.")
@click.option("--max-size", type=float, help="The largest object, in pixels.")
@click.option("--prior", type=options.PATH, help="Search only where this context prior points.")
@run_options
def detect(model: Path, prior: Path | None, **rest: Any) -> None:
    """Find objects in SOURCES: images, folders, globs, videos, streams, or a camera's index.

    A file that cannot be read is reported and passed over, and the exit status is then 1.
    """
    where = prior and options.load_model(prior, ContextPrior)
    run(options.load_model(model, Detector), filter(None, [model, prior]), prior=where, **rest)

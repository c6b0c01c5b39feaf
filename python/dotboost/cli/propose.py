"""`dotboost propose`."""

import json
import sys
from pathlib import Path

import click

from dotboost.arrays import Bytes
from dotboost.batch.drawings import Drawings
from dotboost.batch.job import Job
from dotboost.batch.names import flat_stems
from dotboost.batch.records import heading
from dotboost.batch.sources import source_name
from dotboost.batch.streaming import run_job
from dotboost.cli import options
from dotboost.cli.messages import show_error
from dotboost.cli.running import named_sources
from dotboost.io.files import make_folder
from dotboost.io.pixels import ValueRange
from dotboost.model.detections import Detections
from dotboost.prior.model import MOST_WINDOWS, ContextPrior
from dotboost.viz.drawing import draw_heat


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("sources", nargs=-1, required=True)
@click.option(
    "-n", "--windows", type=click.IntRange(0, MOST_WINDOWS), default=1000, show_default=True
)
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option(
    "--heatmap", type=options.PATH, help="An empty folder for pictures of where the prior looks."
)
@options.value_range
@options.threads
def propose(
    model: Path,
    sources: tuple[str, ...],
    windows: int,
    seed: int,
    heatmap: Path | None,
    value_range: ValueRange | None,
) -> None:
    """Print likely boxes for SOURCES, one line of JSON each. `train --prior` makes MODEL."""
    prior = options.load_model(model, ContextPrior)

    def draw(pixels: Bytes, _found: Detections) -> Bytes:
        return draw_heat(pixels, prior.heatmap(pixels, seed))

    settings = {"n": windows, "seed": seed, "value_range": value_range}
    job = Job(prior, settings, draw if heatmap else None)
    job.check()
    found, failed = named_sources(sources), False
    stems = {source_name(source): stem for source, stem in flat_stems(found).items()}
    if heatmap:
        make_folder(heatmap, empty=True)
    for result in run_job(job, found):
        if result.found is None:
            show_error(result.error)
            failed = True
            continue
        xyxy = result.found.xyxy.astype(float).round(1).tolist()
        click.echo(json.dumps({**heading(result), "xyxy": xyxy}))
        if heatmap:
            Drawings(heatmap, stems[source_name(result.source)], as_video=False).add(result)
    sys.exit(failed)

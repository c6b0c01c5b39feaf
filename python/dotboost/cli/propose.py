"""`dotboost propose`."""

import json
import sys
from pathlib import Path

import click

from dotboost.batch.pictures import frame_stem, output_stems
from dotboost.batch.records import heading
from dotboost.batch.streaming import stream
from dotboost.cli import options
from dotboost.cli.running import named_sources
from dotboost.io.files import make_folder
from dotboost.io.images import write_image
from dotboost.io.pixels import ValueRange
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
    stems, failed = output_stems(named_sources(sources)), False
    if heatmap:
        make_folder(heatmap, empty=True)
    for result in stream(
        prior, stems, keep_images=bool(heatmap), n=windows, seed=seed, value_range=value_range
    ):
        if result.found is None:
            click.echo(f"Error: {result.error}", err=True)
            failed = True
            continue
        xyxy = result.found.xyxy.astype(float).round(1).tolist()
        click.echo(json.dumps({**heading(result), "xyxy": xyxy}))
        if heatmap and result.image is not None:
            name = frame_stem(stems[result.source], result.frame)
            heat = prior.heatmap(result.image, seed)
            write_image(heatmap / f"{name}.jpg", draw_heat(result.image, heat))
    sys.exit(failed)

"""`dotboost propose`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from dotboost.arrays import Floats
from dotboost.batch.pictures import frame_stem, output_stems
from dotboost.batch.sources import expand
from dotboost.batch.streaming import Result, tasks
from dotboost.cli import options
from dotboost.data.images import Image, as_pixels, write_image
from dotboost.drawing import draw_heat
from dotboost.errors import DotboostError
from dotboost.files import make_folder
from dotboost.prior.model import MOST_WINDOWS, ContextPrior
from dotboost.threads import parallel_map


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
@options.threads
def propose(
    model: Path, sources: tuple[str, ...], windows: int, seed: int, heatmap: Path | None
) -> None:
    """Print likely boxes for SOURCES, one line of JSON each. `train --prior` makes MODEL."""
    prior = options.load_model(model, ContextPrior)
    found: Any = dict.fromkeys(expand(sources))
    stems = output_stems(found)
    if heatmap:
        make_folder(heatmap, empty=True)

    def run(task: tuple[Result, Image | None]) -> tuple[Result, Floats | DotboostError | None]:
        result, image = task
        try:
            if image is None:
                return result, result.error
            pixels = as_pixels(image, prior.value_range)
            xyxy = prior.propose(pixels, windows, seed)
        except DotboostError as error:
            return result, error
        if heatmap:
            name = frame_stem(stems[result.source], result.frame)
            write_image(heatmap / f"{name}.jpg", draw_heat(pixels, prior.heatmap(pixels, seed)))
        return result, xyxy

    failed = False
    for result, outcome in parallel_map(run, tasks(enumerate(stems))):
        if outcome is None or isinstance(outcome, DotboostError):
            click.echo(f"Error: {outcome}", err=True)
            failed = True
        else:
            frame = {} if result.frame is None else {"frame": result.frame}
            click.echo(
                json.dumps(
                    {
                        "image": str(result.source),
                        **frame,
                        "xyxy": outcome.astype(float).round(1).tolist(),
                    }
                )
            )
    sys.exit(failed)

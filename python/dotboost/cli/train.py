"""`dotboost train`."""

import time
from dataclasses import replace
from pathlib import Path

import click

from dotboost import model_file
from dotboost.cli import options
from dotboost.cli.bars import progress_bars
from dotboost.data.dataset import Dataset
from dotboost.data.images import ValueRange
from dotboost.detector.model import Detector
from dotboost.detector.recipe import Recipe
from dotboost.errors import DotboostError, listed


@click.command()
@options.dataset
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    default="model.dotboost",
    show_default=True,
    help="The model's file.",
)
@click.option("--backgrounds", type=options.PATH, help="A folder of pictures without the objects.")
@click.option(
    "--rotation", type=float, default=0, help="Degrees that objects may turn; 180 is any."
)
@click.option("--flip/--no-flip", default=None, help="Mirror the examples.  [default: if harmless]")
@click.option("--effort", type=float, default=1, help="Multiplies the verifier's training time.")
@click.option("--paper", is_flag=True, help="Use the published method, without the verifier.")
@click.option("--seed", type=int, default=0, help="The same data and seed give the same model.")
@options.value_range
@options.threads
def train(
    data: Path,
    images: Path | None,
    classes: tuple[str, ...],
    split: str | None,
    output: Path,
    backgrounds: Path | None,
    rotation: float,
    flip: bool | None,
    effort: float,
    paper: bool,
    seed: int,
    value_range: ValueRange | None,
) -> None:
    """Train a detector on the labelled images in DATA, a COCO file or its folder."""
    options.check_writable(output)
    if output.exists() and output.suffix != model_file.SUFFIX:
        raise DotboostError(
            f"will not replace {output}: its name does not end in {model_file.SUFFIX}"
        )
    recipe = replace(
        Recipe.paper() if paper else Recipe(),
        rotation=rotation,
        flip="auto" if flip is None else flip,
        effort=effort,
    )
    labelled = Dataset.load(data, images, classes or None, split)
    start = time.perf_counter()
    with progress_bars() as progress:
        detector = Detector.train(labelled, recipe, backgrounds, seed, progress, value_range)
    seconds = time.perf_counter() - start
    detector.save(output)

    objects = sum(len(sample.objects) for sample in labelled)
    click.echo(
        f"Trained on {objects} objects ({listed(detector.class_names)}) "
        f"in {len(labelled)} images, in {seconds:.1f} s."
    )
    if estimate := detector.estimate:
        click.echo(
            f"Estimate from {estimate.objects} held-out objects: AP50 {estimate.ap50:.1%}, "
            f"precision {estimate.precision:.1%}, recall {estimate.recall:.1%}."
        )
    else:
        click.echo("Too few images to hold some out, so there is no estimate of accuracy.")
    click.echo(f"Saved {output}. It finds objects of {detector.min_size:.0f} pixels and up.")

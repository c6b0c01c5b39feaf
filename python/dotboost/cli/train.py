"""`dotboost train`."""

import os
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from dotboost.cli import options
from dotboost.cli.bars import progress_bars
from dotboost.data.dataset import Dataset
from dotboost.data.reading import SkippedImages
from dotboost.detector.model import Detector
from dotboost.detector.recipe import Recipe
from dotboost.errors import DotboostError, listed
from dotboost.evaluation.tables import estimated_ap50
from dotboost.io.files import check_not_input
from dotboost.io.images import image_files
from dotboost.io.pixels import ValueRange
from dotboost.prior.features import KINDS, Kind
from dotboost.prior.model import ContextPrior
from dotboost.prior.recipe import PriorRecipe


@click.command()
@click.argument("data", type=options.PATH)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    help="May be replaced.  [default: a new model.dotboost, or prior.dotboost]",
)
@click.option("--backgrounds", type=options.PATH, help="A folder of pictures without the objects.")
@click.option("--rotation", type=float, help="Degrees that objects may turn; 180 is any angle.")
@click.option("--flip/--no-flip", default=None, help="Mirror the examples.  [default: if harmless]")
@click.option("--effort", type=float, help="Multiplies the verifier's training time.")
@click.option("--oriented", is_flag=True, default=None, help="Learn turned boxes.")
@click.option("--accurate", is_flag=True, help="Add a last stage, from a pretrained network.")
@click.option("--weights", type=options.PATH, help="That network's folder.  [default: model hub]")
@click.option("--paper", is_flag=True, help="Use the published method's settings.")
@click.option("--prior", is_flag=True, help="Train a context prior, not a detector.")
@click.option("--features", type=click.Choice(KINDS), help="For a prior.  [default: haar]")
@click.option("--position", is_flag=True, help="For a prior: the camera is fixed.")
@click.option("--seed", type=int, default=0, help="The same data and seed give the same model.")
@click.option(
    "--metadata",
    multiple=True,
    metavar="FIELD",
    help="Keep this field of the labels in the model, for `transfer`. Repeatable.",
)
@options.dataset
@options.value_range
@options.threads
def train(
    data: Path,
    read: Callable[..., Dataset],
    output: Path | None,
    backgrounds: Path | None,
    accurate: bool,
    paper: bool,
    prior: bool,
    features: Kind | None,
    position: bool,
    seed: int,
    metadata: tuple[str, ...],
    value_range: ValueRange | None,
    **settings: float | Path | None,
) -> None:
    """Train a detector on DATA: a label file, or a folder from any labelling tool."""
    changes: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    others = {"backgrounds": backgrounds, "metadata": metadata, "accurate": accurate}
    given = [*changes, *(name for name, value in others.items() if value)]
    if prior and (misplaced := [f"--{name}" for name in given if name != "flip"]):
        raise DotboostError(f"only a detector, not a prior, takes {listed(misplaced)}")
    if "weights" in changes and not accurate:
        raise DotboostError("--weights needs --accurate")
    if accurate and paper:
        raise DotboostError("choose one of --accurate and --paper")
    if not prior and (features or position):
        raise DotboostError("--features and --position need --prior")
    output = output or _new_file(Path("prior.dotboost" if prior else "model.dotboost"))
    options.check_model_output(output)
    labelled = read(data, metadata=metadata)
    check_not_input([output], _inputs(labelled, backgrounds))
    click.echo(labelled.description())
    start = time.perf_counter()
    model: Detector | ContextPrior
    with progress_bars() as progress, _noting_skipped() as skipped:
        if prior:
            sampling = (PriorRecipe.paper if paper else PriorRecipe)(**changes)
            model = ContextPrior.train(
                labelled, features or "haar", position, seed, progress, sampling, value_range
            )
        else:
            recipe = (Recipe.paper if paper else Recipe.accurate if accurate else Recipe)(**changes)
            model = Detector.train(labelled, recipe, backgrounds, seed, progress, value_range)
    seconds = time.perf_counter() - start
    model.save(output)

    used = [sample.repaired(None)[0] for sample in labelled if sample.name not in skipped]
    objects = sum(len(sample.objects) for sample in used)
    split = f" of the {labelled.split_name} split" if labelled.split_name else ""
    click.echo(
        f"Trained on {objects} objects ({listed(model.class_names)}) "
        f"in {len(used)} images{split}, in {seconds:.1f} s."
    )
    if isinstance(model, Detector):
        click.echo(f"It finds objects of {model.min_size:.0f} pixels and up. {_accuracy(model)}")
    click.echo(f"Saved {output}.")


@contextmanager
def _noting_skipped() -> Iterator[set[str]]:
    """The names of the images that the block warns of as unreadable. The warnings still show."""
    names, show = set[str](), warnings.showwarning

    def note(warning: Warning | str, *details: Any) -> None:
        if isinstance(warning, SkippedImages):
            names.update(warning.names)
        show(warning, *details)

    with warnings.catch_warnings():
        warnings.showwarning = note  # type: ignore[assignment]
        yield names


def _new_file(default: Path) -> Path:
    if os.path.lexists(default):
        raise DotboostError(
            f"will not replace {default}: pass -o {default} to do so, or -o with another name"
        )
    return default


def _inputs(data: Dataset, backgrounds: Path | None) -> Iterator[Path]:
    yield from data.origin.inputs if data.origin else ()
    if backgrounds:
        yield from [backgrounds, *image_files(backgrounds)]


def _accuracy(detector: Detector) -> str:
    if not (estimate := detector.estimate):
        return "There were too few separate images to hold some out for an estimate."
    return (
        f"Estimate from {estimate.objects} held-out objects: {estimated_ap50(estimate)}, "
        f"precision {estimate.precision:.1%}, recall {estimate.recall:.1%}."
    )

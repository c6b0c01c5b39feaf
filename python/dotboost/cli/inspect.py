"""`dotboost inspect`."""

import warnings
from collections.abc import Callable
from pathlib import Path

import click

from dotboost.cli import options
from dotboost.cli.bars import progress_bars
from dotboost.data.dataset import Dataset
from dotboost.data.yolo_layout import CONTACT_SHEET
from dotboost.errors import DotboostWarning
from dotboost.io.images import write_image
from dotboost.loading import load
from dotboost.model import model_file

_PICTURE = Path(CONTACT_SHEET)


@click.command()
@click.argument("target", metavar="DATA_OR_MODEL", type=options.PATH)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    default=_PICTURE,
    show_default=True,
    help="The picture's file.",
)
@click.option("--overwrite", is_flag=True, help="Replace the file that --output names.")
@options.dataset
@options.threads
def inspect(target: Path, read: Callable[[Path], Dataset], output: Path, overwrite: bool) -> None:
    """Describe a data set or a model, and draw it."""
    from dotboost.inspection.data import inspect_data
    from dotboost.inspection.models import inspect_model

    options.check_picture_name(output)
    # The report lists what loading would warn of.
    with warnings.catch_warnings(action="ignore", category=DotboostWarning):
        data = None if model_file.is_model(target) else read(target)
    inputs = [target, *(data.origin.inputs if data is not None and data.origin else ())]
    options.check_output(output, overwrite or output == _PICTURE, inputs)
    with progress_bars() as progress:
        text, picture = (
            inspect_model(load(target)) if data is None else inspect_data(data, progress)
        )
    write_image(output, picture)
    click.echo(text)
    click.echo(f"Drew {output}.", err=True)

"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from dotboost.errors import DotboostError
from dotboost.threads import set_num_threads

Command = TypeVar("Command", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)

threads = click.option(
    "--threads",
    type=int,
    expose_value=False,
    callback=lambda _context, _option, count: set_num_threads(count),
    help="Threads to use.  [default: one per core]",
)
value_range = click.option(
    "--value-range",
    type=(float, float),
    metavar="LOW HIGH",
    help="The values of black and white in images that are not 8-bit.",
)


def dataset(command: Command) -> Command:
    """The DATA argument, and the options that `Dataset.load` takes."""
    for decorate in (
        click.option("--split", help="Which file of a folder to read, such as train."),
        click.option("--class", "classes", multiple=True, help="Keep only this class. Repeatable."),
        click.option("--images", type=PATH, help="The folder of the images, if it is elsewhere."),
        click.argument("data", type=PATH),
    ):
        command = decorate(command)
    return command


def check_writable(path: Path) -> None:
    """Refuse a place that cannot take a file, before the work that would fill it."""
    if path.is_dir() or not path.parent.is_dir():
        cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise DotboostError(f"cannot write {path}: {cause}")

"""The options and checks that several commands share."""

import os
from collections.abc import Callable, Iterable
from functools import reduce, wraps
from pathlib import Path
from typing import Any, TypeVar

import click

from dotboost.data.dataset import Dataset
from dotboost.errors import DotboostError
from dotboost.io.files import check_not_input
from dotboost.loading import load
from dotboost.model import model_file
from dotboost.threads import set_num_threads

Command = Callable[..., Any]
Model = TypeVar("Model")
PATH = click.Path(path_type=Path)
_COMMANDS = {
    "Detector": "detect",
    "Matcher": "match",
    "ContextPrior": "propose",
    "Calibration": "match --calibration",
}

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


def together(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def dataset(command: Command) -> Command:
    """The options of `Dataset.load`. The command gets them as `read`, which takes the path."""

    @together(
        click.option("--images", type=PATH, help="The folder of the images, if it is elsewhere."),
        click.option("--class", "classes", multiple=True, help="Keep only this class. Repeatable."),
        click.option(
            "--split",
            help="Which split to read: train, valid, test, all, or a file's or folder's name.",
        ),
        click.option("--format", help="Which labels to read, if a folder holds several kinds."),
    )
    @wraps(command)
    def with_reader(
        images: Path | None,
        classes: tuple[str, ...],
        split: str | None,
        format: str | None,
        **rest: Any,
    ) -> Any:
        def read(path: Path, **more: Any) -> Dataset:
            return Dataset.load(path, images, classes or None, split, format, **more)

        return command(read=read, **rest)

    return with_reader


def load_model(path: Path, kind: type[Model]) -> Model:
    model = load(path)
    if not isinstance(model, kind):
        name = type(model).__name__
        raise DotboostError(
            f"{path} holds a {name}, not a {kind.__name__}: it is for `dotboost {_COMMANDS[name]}`"
        )
    return model


def check_output(path: Path, may_exist: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse a place that cannot or must not take a file, before the work that would fill it."""
    if os.path.isdir(path) or not os.path.isdir(path.parent):
        cause = "it is a folder" if os.path.isdir(path) else f"there is no folder {path.parent}"
        raise DotboostError(f"cannot write {path}: {cause}")
    if os.path.exists(path):
        check_not_input([path], inputs)
        if not os.path.isfile(path):
            raise DotboostError(f"will not replace {path}: it is not a plain file")
        if not may_exist:
            raise DotboostError(f"will not replace {path}: pass --overwrite, or another name")


def check_model_output(path: Path) -> None:
    """A model may replace only a file that is named like one."""
    if os.path.isfile(path) and path.suffix != model_file.SUFFIX:
        raise DotboostError(
            f"will not replace {path}: its name does not end in {model_file.SUFFIX}"
        )
    check_output(path, may_exist=True)


def check_page_output(path: Path) -> None:
    """A report may replace only a page."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise DotboostError(f"cannot write {path}: a report's name must end in .html")
    check_output(path, may_exist=True)


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise DotboostError(f"cannot write {path}: its name must end in .png or .jpg")

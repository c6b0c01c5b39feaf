"""The `dotboost` command. Data goes to standard output; progress and messages to standard error."""

import warnings
from typing import Any

import click
import cv2

from dotboost.cli.demo import demo
from dotboost.cli.detect import detect
from dotboost.cli.evaluate import evaluate
from dotboost.cli.inspect import inspect
from dotboost.cli.match import match
from dotboost.cli.propose import propose
from dotboost.cli.train import train
from dotboost.errors import DotboostError, DotboostWarning


class _Commands(click.Group):
    """Turns the library's errors and warnings into one line each."""

    def invoke(self, ctx: click.Context) -> Any:
        # What OpenCV would print about a bad file, the error says already.
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        with warnings.catch_warnings():
            warnings.simplefilter("always", DotboostWarning)
            warnings.showwarning = lambda text, *_, **__: click.echo(f"Warning: {text}", err=True)
            try:
                return super().invoke(ctx)
            except DotboostError as error:
                raise click.ClickException(" ".join(str(error).splitlines())) from error


@click.group(
    cls=_Commands,
    commands=[demo, train, detect, match, propose, evaluate, inspect],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="dotboost")
def main() -> None:
    """Find objects in images on a plain CPU. Start with `dotboost demo`."""

"""Errors and warnings as the terminal shows them: one line each, without a traceback."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click
import cv2

from dotboost.errors import DotboostError, DotboostWarning


@contextmanager
def as_messages(context: click.Context) -> Iterator[None]:
    # What OpenCV would print about a bad file, the error says already.
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    with warnings.catch_warnings():
        warnings.simplefilter("always", DotboostWarning)
        warnings.showwarning = lambda text, *_, **__: click.echo(f"Warning: {text}", err=True)
        try:
            yield
        except DotboostError as error:
            raise click.ClickException(" ".join(str(error).splitlines())) from error

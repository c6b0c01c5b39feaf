"""`dotboost label`."""

import os
import threading
import warnings
import webbrowser
from contextlib import closing
from importlib.util import find_spec
from itertools import chain, count
from pathlib import Path

import click

from dotboost.cli import options
from dotboost.errors import DotboostError, DotboostWarning
from dotboost.io.pixels import ValueRange, check_value_range


@click.command()
@click.argument("folder", type=options.PATH)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    help="The COCO file that keeps the labels.  [default: FOLDER/dotboost-labels.json]",
)
@click.option(
    "--model",
    type=options.PATH,
    help="Where to save the final model.  [default: a new file beside the labels]",
)
@click.option("--labels", type=options.PATH, help="Labels to start from, if not those in FOLDER.")
@click.option("--split", help="Which split of those to open: train, valid, test, or a file's stem.")
@click.option("--format", help="Which of those to read, if there are several kinds.")
@click.option("--rotation", default=0.0, help="Degrees that objects may turn; 180 is any angle.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: a free one]")
@click.option("--browser/--no-browser", default=True, help="Open the page.  [default: open it]")
@options.value_range
@options.threads
def label(
    folder: Path,
    output: Path | None,
    model: Path | None,
    labels: Path | None,
    split: str | None,
    format: str | None,
    rotation: float,
    port: int,
    browser: bool,
    value_range: ValueRange | None,
) -> None:
    """Label the images in FOLDER in a browser, while a detector learns and suggests boxes."""
    if not (find_spec("flask") and find_spec("waitress")):
        raise DotboostError("the page needs Flask and Waitress: pip install 'dotboost[label]'")
    from dotboost.detector.recipe import Recipe
    from dotboost.labelling.loop import Loop
    from dotboost.labelling.store import open_store
    from dotboost.labelling.trainer import Trainer
    from dotboost.labelling.training import Training
    from dotboost.labelling.web.server import Server

    training = Training(Recipe(rotation=rotation), check_value_range(value_range))
    if output:
        options.check_output(output, may_exist=True)
    if model:
        options.check_model_output(model)
    # Every retraining would repeat the same warnings.
    warnings.simplefilter("default", DotboostWarning)
    with open_store(folder, output, labels, split, format) as store:
        loop = Loop(store, training)
        model = model.absolute() if model else _new_model_path(store.path.parent)
        with closing(Trainer(loop, model)) as trainer:
            server = Server(loop, trainer, port)
            click.echo(
                f"{len(store.images)} images, {len(store.labelled())} with labels. "
                f"Every change is saved in {store.path}. Ctrl-C stops.",
                err=True,
            )
            click.echo(server.url)
            if browser:
                # Some browsers do not return until they are closed.
                opening = threading.Thread(target=webbrowser.open, args=[server.launch_url])
                opening.daemon = True
                opening.start()
            server.run()


def _new_model_path(folder: Path) -> Path:
    stems = chain(["model"], (f"model-{number}" for number in count(2)))
    paths = (folder / f"{stem}.dotboost" for stem in stems)
    return next(path for path in paths if not os.path.lexists(path))

"""`dotboost match`."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from dotboost.cli import options
from dotboost.cli.running import run, run_options
from dotboost.errors import DotboostError
from dotboost.io.images import SUFFIXES, image_files
from dotboost.matcher.build.tuning import MODES, Mode
from dotboost.matcher.model import Matcher

_PAIR = (float, float)
_FOR_PICTURES = ("angles", "scales", "mask", "polarity", "origin", "mask_learning", "backgrounds")


@click.command()
@click.argument("template", type=options.PATH)
@click.option(
    "--angles",
    type=_PAIR,
    default=(-180, 180),
    metavar="FROM TO",
    help="Degrees, counter-clockwise.  [default: a full turn]",
)
@click.option("--scales", type=_PAIR, default=(1, 1), metavar="FROM TO", help="[default: 1 1]")
@click.option("--mask", type=options.PATH, help="An image that is white where the object is.")
@click.option(
    "--polarity/--no-polarity",
    default=True,
    help="Whether dark and light must be as in the template.",
)
@click.option("--origin", type=_PAIR, metavar="X Y", help="The template's point to report.")
@click.option("--mask-learning", type=click.Choice(list(MODES)), default="svm-bit")
@click.option("--backgrounds", type=options.PATH, help="A folder of pictures without the object.")
@click.option("--save", type=options.PATH, help="Also save the matcher, to give as TEMPLATE later.")
@click.option("--max-matches", type=int, help="Stop at this many in each scene.")
@run_options
def match(
    template: Path, mask_learning: Mode, backgrounds: Path | None, save: Path | None, **rest: Any
) -> None:
    """Find a specific object in SOURCES, with its pose.

    TEMPLATE is a picture, a saved matcher, or a folder of pictures. In a folder, each picture is a
    class, and each subfolder holds views of one. SOURCES are as for detect.
    """
    adding = {name: rest.pop(name) for name in _FOR_PICTURES if name in rest}
    if save:
        options.check_model_output(save)
    files = image_files(template) if template.is_dir() else [template]
    if template.is_dir() or template.suffix.lower() in SUFFIXES:
        if not files:
            raise DotboostError(f"there are no images in {template}")
        matcher = Matcher(mask_learning, backgrounds)
        for file in files:
            parts = file.relative_to(template).parts
            matcher.add(
                file,
                parts[0] if len(parts) > 1 else None,
                **adding,
                value_range=rest["value_range"],
            )
    else:
        source = click.get_current_context().get_parameter_source
        if given := [name for name in _FOR_PICTURES if source(name) != ParameterSource.DEFAULT]:
            raise DotboostError(
                f"--{given[0].replace('_', '-')} applies to a picture, not to a saved matcher"
            )
        matcher = options.load_model(template, Matcher)
    if save:
        matcher.save(save)
    run(matcher, [*files, *filter(None, [adding["mask"]])], **rest)

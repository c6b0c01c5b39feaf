"""`dotboost match`."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from dotboost.calibration.model import Calibration
from dotboost.cli import options
from dotboost.cli.running import run, run_options
from dotboost.errors import DotboostError
from dotboost.io.files import check_not_input
from dotboost.io.images import SUFFIXES, image_files
from dotboost.matcher.build.masks import DEFAULT_MODE, MODES, Mode
from dotboost.matcher.model import Matcher

_PAIR = (float, float)
# The options of `Matcher.add`; and of those, the ones that narrow a saved matcher's search.
_ADDING = ("angles", "scales", "tilt", "box", "mask", "polarity", "color", "origin")
_NARROWING = ("angles", "scales")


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
@click.option(
    "--box",
    type=(float,) * 4,
    metavar="X0 Y0 X1 Y1",
    help="The part of the picture that is the template.",
)
@click.option("--tilt", type=float, default=0, metavar="DEGREES", help="How far a part may lean.")
@click.option("--mask", type=options.PATH, help="An image that is white where the object is.")
@click.option(
    "--polarity/--no-polarity",
    default=True,
    help="Whether dark and light must be as in the template.",
)
@click.option("--color/--no-color", default=True, help="Whether hue must be as in the template.")
@click.option("--origin", type=_PAIR, metavar="X Y", help="The template's point to report.")
@click.option("--mask-learning", type=click.Choice(list(MODES)), default=DEFAULT_MODE)
@click.option("--backgrounds", type=options.PATH, help="A folder of pictures without the object.")
@click.option("--save", type=options.PATH, help="Also save the matcher, to give as TEMPLATE later.")
@click.option(
    "--class",
    "classes",
    multiple=True,
    metavar="NAME",
    help="Look only for this class. Repeatable.",
)
@click.option(
    "--calibration",
    type=options.PATH,
    help="From `dotboost calibrate`: give world positions. With --box, TEMPLATE is a whole photo.",
)
@click.option("--max-matches", type=int, help="Stop at this many in each scene.")
@click.option(
    "--differences", is_flag=True, help="Compare each match with its pictures, and give a verdict."
)
@run_options
def match(
    template: Path, mask_learning: Mode, backgrounds: Path | None, save: Path | None, **rest: Any
) -> None:
    """Find a specific object in SOURCES, with its pose.

    TEMPLATE is a picture, a saved matcher, or a folder of pictures. In a folder, each picture is a
    class, and each subfolder holds views of one. SOURCES are as for detect.
    """
    adding = {name: rest.pop(name) for name in _ADDING}
    if not rest["classes"]:
        del rest["classes"]
    if camera_file := rest.pop("calibration"):
        rest["calibration"] = options.load_model(camera_file, Calibration)
    if save:
        options.check_model_output(save)
        check_not_input([save], filter(None, [camera_file]))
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
                calibration=rest.get("calibration") if adding["box"] else None,
                value_range=rest["value_range"],
            )
    else:
        source = click.get_current_context().get_parameter_source
        names = (*_ADDING, "mask_learning", "backgrounds")
        for name in (name for name in names if source(name) != ParameterSource.DEFAULT):
            if name not in _NARROWING:
                raise DotboostError(
                    f"--{name.replace('_', '-')} applies to a picture, not to a saved matcher"
                )
            rest[name] = adding[name]
        matcher = options.load_model(template, Matcher)
    if save:
        matcher.save(save)
    run(matcher, [*files, *filter(None, [adding["mask"], camera_file])], **rest)

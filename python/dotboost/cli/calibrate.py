"""`dotboost calibrate`."""

from pathlib import Path

import click
from click.core import ParameterSource

from dotboost.calibration.drawing import draw_grid
from dotboost.calibration.model import Calibration
from dotboost.cli import options
from dotboost.cli.bars import progress_bars
from dotboost.data.formats.documents import read_text
from dotboost.data.formats.entries import blamed_on
from dotboost.data.formats.tables import Table, cell_number, find_table, title_key
from dotboost.errors import DotboostError
from dotboost.io.files import check_not_input
from dotboost.io.images import as_pixels, image_files, write_image

_COLUMNS = ("x", "y", "world_x", "world_y")


@click.command()
@click.argument("photos", nargs=-1, required=True, type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, default="calibration.dotboost", show_default=True
)
@click.option(
    "--corners",
    type=(int, int),
    default=(9, 6),
    metavar="COLUMNS ROWS",
    help="The chessboard's inner corners.  [default: 9 6]",
)
@click.option("--square", type=float, help="The side of a square, in the results' units.")
@click.option("--height", default=0.0, help="How far the objects' faces lie above the board's.")
@click.option(
    "--points",
    type=options.PATH,
    help=f"In place of a chessboard: a CSV file with the columns {', '.join(_COLUMNS)}.",
)
@click.option("--lens", type=options.PATH, help="With --points: a chessboard calibration.")
@click.option("--pixel-size", type=float, help="World units in a pixel of a rectified image.")
@click.option("--draw", type=options.PATH, help="Draw the world's grid on the first photo, here.")
@click.option("--overwrite", is_flag=True, help="Replace the file that --draw names.")
def calibrate(
    photos: tuple[Path, ...],
    output: Path,
    corners: tuple[int, int],
    square: float | None,
    height: float,
    points: Path | None,
    lens: Path | None,
    pixel_size: float | None,
    draw: Path | None,
    overwrite: bool,
) -> None:
    """Learn a camera's lens and working plane, for `match --calibration`.

    PHOTOS are files or folders that show a chessboard. In the first, it lies on the working plane.
    In the others it leans different ways, and reaches every part of the frame.

    With --points, give the one photo in which the points were measured.
    """
    files = _files(photos)
    source = click.get_current_context().get_parameter_source
    for name in ("corners", "square", "height") if points else ("lens",):
        if source(name) != ParameterSource.DEFAULT:
            raise DotboostError(f"--{name} {'does not go with' if points else 'needs'} --points")
    options.check_model_output(output)
    inputs = [*files, *filter(None, [points, lens])]
    check_not_input([output], inputs)
    if draw:
        options.check_picture_name(draw)
        options.check_output(draw, overwrite, inputs)
        if draw.resolve() == output.resolve():
            raise DotboostError(f"--draw and --output both name {draw}")

    first = as_pixels(files[0])
    if points:
        if len(files) > 1:
            raise DotboostError(f"--points goes with one photo, got {len(files)}")
        rows = _read_points(points)
        calibration = Calibration.from_points(
            [row[:2] for row in rows],
            [row[2:] for row in rows],
            (first.shape[1], first.shape[0]),
            lens=options.load_model(lens, Calibration) if lens else None,
            pixel_size=pixel_size,
        )
    elif square is None:
        raise DotboostError("give the side of the chessboard's squares with --square, or --points")
    else:
        with progress_bars() as progress:
            calibration = Calibration.from_chessboard(
                files, corners, square, height=height, pixel_size=pixel_size, progress=progress
            )
    calibration.save(output)
    error, side = calibration.error, calibration.pixel_size
    click.echo(f"The plane is that of {files[0]}. One pixel is about {side:.4g} units.")
    click.echo(f"RMS error: {error:.3f} px, or about {error * side:.2g} units.")
    click.echo(f"Saved {output}.", err=True)
    if draw:
        picture, step = draw_grid(calibration, first)
        write_image(draw, picture)
        click.echo(f"Drew {draw}, with a line every {step:g} units.", err=True)


def _files(photos: tuple[Path, ...]) -> list[Path]:
    """Each image once, so that the plane's photo can be named before the folder that holds it."""
    files: dict[Path, Path] = {}
    for path in photos:
        if not (found := image_files(path) if path.is_dir() else [path]):
            raise DotboostError(f"there are no images in {path}")
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def _read_points(path: Path) -> list[list[float]]:
    """The values of `_COLUMNS` in each row of a table."""

    def titles(table: Table) -> list[str]:
        return [title for name in _COLUMNS if (title := table.column(title_key(name)))]

    table = find_table(read_text(path), lambda table: len(titles(table)) == len(_COLUMNS))
    if table is None:
        raise DotboostError(f"{path} must be CSV with the columns {', '.join(_COLUMNS)}")
    points = []
    for place, cells in table.rows(path):
        with blamed_on(place):
            points.append([cell_number(cells[title]) for title in titles(table)])
    return points

"""The chessboard's corners in each of a calibration's photos."""

import warnings

from dotboost.arrays import Array
from dotboost.calibration.chessboard import board_points, find_corners, straightened_corners
from dotboost.calibration.lens import board_maps
from dotboost.data.sample import Sample
from dotboost.errors import DotboostError, DotboostWarning, listed
from dotboost.io.pixels import with_channels
from dotboost.progress import Progress, counted

Size = tuple[int, int]


def measure_boards(
    photos: list[Sample], counts: Size, progress: Progress | None
) -> tuple[list[tuple[str, Array]], Size]:
    """The name and the (n, 2) corners of each photo that shows the board, and the photos' size."""
    found, size = _find_boards(photos, counts, progress)
    rough = [(photo.name, grid.reshape(-1, 2)) for photo, grid in found]
    each = zip(found, board_maps(rough, board_points(counts), size), strict=True)
    views = []
    # Each photo is read again, so that only one is in memory.
    for (photo, grid), board in counted(each, len(found), "Measuring the corners", progress):
        exact = straightened_corners(with_channels(photo.image(), 1), grid, board)
        views.append((photo.name, exact.reshape(-1, 2)))
    return views, size


def _find_boards(
    photos: list[Sample], counts: Size, progress: Progress | None
) -> tuple[list[tuple[Sample, Array]], Size]:
    found: list[tuple[Sample, Array]] = []
    size, missing = (0, 0), []
    absent = "no chessboard with {} x {} inner corners was found".format(*counts)
    for photo in counted(photos, len(photos), "Finding the board", progress):
        grey = with_channels(photo.image(), 1)
        own = (grey.shape[1], grey.shape[0])
        if found and own != size:
            raise DotboostError(f"{photo.name} has the size {own}, and {photos[0].name} has {size}")
        size = own
        if (grid := find_corners(grey, counts)) is not None:
            found.append((photo, grid))
        elif found:
            missing.append(photo.name)
        else:
            raise DotboostError(
                f"{absent} in {photo.name}, which gives the plane. Count the points where four "
                "squares meet, and show them all"
            )
    if missing:
        warnings.warn(f"{absent} in {listed(missing)}", DotboostWarning, stacklevel=4)
    return found, size

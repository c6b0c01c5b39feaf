"""The calibration as users see it."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dotboost import _core
from dotboost.arrays import Array, Bytes
from dotboost.calibration import chessboard
from dotboost.calibration.lens import NO_LENS, fit_lens, projection, rays
from dotboost.calibration.photos import measure_boards
from dotboost.calibration.plane import MIN_POINTS, fit_plane
from dotboost.data.dataset import unlabelled
from dotboost.errors import (
    DotboostError,
    DotboostWarning,
    check_instance,
    check_number,
    check_pair,
)
from dotboost.io.files import PathLike
from dotboost.io.images import Image
from dotboost.io.pixels import ValueRange
from dotboost.model.base import Model
from dotboost.progress import Progress

# A rectified pixel may be this many times larger or smaller than the camera's own.
_MAX_ZOOM = 2
# A known point that is more pixels off than this is probably a mistake.
_DOUBTFUL_ERROR = 2
# The limit on a length or a coordinate, in any unit.
_HUGE = 1e12


class Calibration(Model):
    """Maps between a camera's pixels and positions on a plane, in units such as millimetres.

    Make one with `from_chessboard` or `from_points`. It holds while the camera, its zoom and its
    focus stay as they were.

    Attributes:
        error: The RMS distance, in pixels, from each corner or point to where the calibration puts
            it. Four points always fit exactly.
        image_size: The width and height of the images that it accepts, or None for any.
        pixel_size: The side of a pixel of a rectified image, in the world's units.
    """

    error: float
    image_size: tuple[int, int] | None
    pixel_size: float
    value_range = None
    training_images = frozenset[str]()
    _native: _core.Calibration

    def __init__(self) -> None:
        raise TypeError("use Calibration.from_chessboard, Calibration.from_points or dotboost.load")

    @classmethod
    def from_core(cls, core: _core.Calibration) -> Self:
        calibration, record = cls.__new__(cls), core.record()
        size = record["image_size"]
        calibration._native, calibration.error = core, float(record["error"])
        calibration.image_size = None if size is None else (size[0], size[1])
        calibration.pixel_size = float(1 / np.hypot(*record["world_to_rectified"][0]))
        return calibration

    @classmethod
    def from_chessboard(
        cls,
        images: PathLike | Iterable[Image],
        corners: tuple[int, int] = (9, 6),
        square: float = 1.0,
        *,
        height: float = 0.0,
        pixel_size: float | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Learn the lens from photos of a chessboard, and the plane from the first of them.

        The origin is the first photo's inner corner nearest its top left. The x axis runs along
        the board's rows, and the y axis a quarter turn clockwise from it, as in an image.

        Args:
            images: A folder or a list. In the first, the board lies on the working plane. In the
                others it leans different ways, and reaches every part of the frame.
            corners: How many inner corners the board has along a row, and along a column.
            square: The side of a square, in the units that the results are to have.
            height: How far the objects' faces lie above the board's, towards the camera.
            pixel_size: By default, that of the camera's own pixels at the middle of the frame.
        """
        counts = _whole_pair("corners", corners, 3, 1000)
        square = check_number("square", square, 1 / _HUGE, _HUGE)
        height = check_number("height", height, -_HUGE, _HUGE)
        views, size = measure_boards(unlabelled(images, "images"), counts, progress)
        fit = fit_lens(views, chessboard.board_points(counts), size)
        across, down, away, origin = fit.poses[0].T
        raised = origin * square - height * away
        if raised @ away <= 0:
            raise DotboostError(f"height must be below the camera's, {origin @ away * square:.4g}")
        record = fit.lens | {"image_size": size, "error": fit.error}
        plane = np.column_stack([across, down, raised])
        return cls._of_plane(record, plane, views[0][1], pixel_size)

    @classmethod
    def from_points(
        cls,
        pixels: ArrayLike,
        world: ArrayLike,
        image_size: tuple[int, int] | None = None,
        *,
        lens: "Calibration | None" = None,
        pixel_size: float | None = None,
    ) -> Self:
        """Learn the plane from four or more points, spread over the part of it that is used.

        Args:
            pixels: Where each point is in the image, as (n, 2).
            world: Where each is on the plane, in any axes, such as a robot's.
            image_size: The image's width and height. Images of another size are then refused.
            lens: A chessboard calibration of this camera. Without it, distortion is ignored.
            pixel_size: As for `from_chessboard`.
        """
        seen, known = _known_points("pixels", pixels), _known_points("world", world)
        if len(seen) != len(known):
            raise DotboostError(f"pixels has {len(seen)} points, and world has {len(known)}")
        size = None if image_size is None else _whole_pair("image_size", image_size, 1, 1 << 30)
        optics: dict[str, Any] = NO_LENS
        if check_instance("lens", lens, Calibration) and lens:
            if size and lens.image_size and size != lens.image_size:
                raise DotboostError(f"lens is for images of {lens.image_size}, not of {size}")
            size = size or lens.image_size
            given = lens._native.record()
            optics = {name: given[name] for name in NO_LENS}
        directions = rays(optics, seen)
        if np.isnan(directions).any() or (size and ((seen < 0) | (seen > size)).any()):
            raise DotboostError(f"pixels must lie within the image, whose size is {size}")
        plane = fit_plane(known, directions)
        misses = np.hypot(*(projection(optics, plane).to_pixels(known) - seen).T)
        if misses.max() > _DOUBTFUL_ERROR:
            message = (
                f"the point at {tuple(known[misses.argmax()].tolist())} is {misses.max():.1f} px "
                "off: a point is wrong, or the lens distorts and needs a chessboard"
            )
            warnings.warn(message, DotboostWarning, stacklevel=2)
        record = optics | {"image_size": size, "error": np.sqrt(np.mean(misses**2))}
        return cls._of_plane(record, plane, seen, pixel_size)

    @classmethod
    def _of_plane(
        cls, record: dict[str, Any], plane: Array, seen: Array, pixel_size: float | None
    ) -> Self:
        """With the rectification that least changes the middle of the frame, or else of `seen`."""
        size = record["image_size"]
        middles = [*([np.divide(size, 2)] if size else []), seen.mean(axis=0)]
        steps = np.array([[0.5, 0], [0, 0.5]])
        to_world = projection(record, plane).to_world
        jacobians = ((to_world(at + steps) - to_world(at - steps)).T for at in middles)
        # The polar decomposition splits off the turn, and the mirroring of axes whose y points up.
        left, sides, right = np.linalg.svd(next(j for j in jacobians if np.isfinite(j).all()))
        side = float(np.sqrt(sides.prod()))
        if pixel_size is not None:
            side = check_number("pixel_size", pixel_size, side / _MAX_ZOOM, side * _MAX_ZOOM)
        maps = {
            "world_to_camera": plane.tolist(),
            "world_to_rectified": ((left @ right).T / side).tolist(),
        }
        return cls.from_core(_core.Calibration(record | maps))

    def to_world(self, points: ArrayLike) -> Array:
        """Where pixels (..., 2) lie on the plane. One that shows none of it gives NaN."""
        return _mapped(self._native.to_world, points)

    def to_pixels(self, points: ArrayLike) -> Array:
        """Where points of the plane (..., 2) are seen. One behind the camera gives NaN."""
        return _mapped(self._native.to_pixels, points)

    def rectify(self, image: Image, *, value_range: ValueRange | None = None) -> Bytes:
        """The image as if seen from straight above, which is what a calibrated match searches."""
        pixels = self.pixels(image, value_range)
        rectified = self._native.rectify(pixels)
        return rectified if pixels.ndim == 3 else rectified[..., 0]

    def __repr__(self) -> str:
        size = " of {} x {} images".format(*self.image_size) if self.image_size else ""
        return (
            f"<Calibration{size}: {self.pixel_size:.4g} units a pixel, error {self.error:.3f} px>"
        )


def _mapped(function: Callable[[Array], Array], points: ArrayLike) -> Array:
    given = _as_points("points", points)
    return function(given.reshape(-1, 2)).reshape(given.shape)


def _as_points(name: str, points: ArrayLike) -> Array:
    try:
        array = np.array(points, float, order="C")
    except (TypeError, ValueError, OverflowError):
        raise DotboostError(f"{name} must be pairs of numbers, got {points!r:.80}") from None
    if array.shape == (0,):
        return array.reshape(0, 2)
    if array.shape[-1:] != (2,):
        raise DotboostError(f"{name} must be pairs of x and y, got the shape {array.shape}")
    return array


def _known_points(name: str, points: ArrayLike) -> Array:
    array = _as_points(name, points).reshape(-1, 2)
    if len(array) < MIN_POINTS:
        raise DotboostError(f"{name} needs at least {MIN_POINTS} points, got {len(array)}")
    if not (np.abs(array) < _HUGE).all():
        raise DotboostError(f"{name} holds a number that is not finite, or is over {_HUGE:g}")
    return array


def _whole_pair(name: str, value: Any, low: int, high: int) -> tuple[int, int]:
    first, second = check_pair(name, value, low, high, ordered=False)
    if first % 1 or second % 1:
        raise DotboostError(f"{name} must be two whole numbers, got {value!r:.80}")
    return int(first), int(second)

"""What a matcher keeps of one picture of an object."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from dotboost.arrays import Bytes, Flags, Floats, Indices

# The columns of an edge point. The signs are those of the step in blue, green, red and grey.
AT, NORMAL, WEIGHT, CONTRAST, SIGNS, EDGE_COLUMNS = slice(0, 2), slice(2, 4), 4, 5, slice(6, 10), 10
# The columns of an interior point after `AT`. In unchanged light, its colour is within the slack.
INTERIOR_WEIGHT, COLOUR, SLACK, INTERIOR_COLUMNS = 2, slice(3, 6), 6, 7
# An edge point under this share of the greatest weight is not taken for part of the object.
_MIN_WEIGHT = 0.2


@dataclass(frozen=True, eq=False)
class PyramidLevel:
    """The edge points at one resolution, whose pixels are `pixel` of the template's own."""

    pixel: float
    edges: Floats


@dataclass(frozen=True, eq=False)
class Appearance:
    """The template's own pixels, as (h, w, channels), and the points that cover their detail.

    `mask` is 255 on the object, as (h, w, 1), or None if every pixel is the object.
    """

    pixels: Bytes
    details: Floats
    mask: Bytes | None = None
    # True if the mask is the user's, or an alpha channel, and not inferred.
    mask_given: bool = False


@dataclass(frozen=True, eq=False)
class Symmetry:
    """The turns about `centre` that leave a template the same, or nearly so.

    Attributes:
        period: The least turn that leaves the outline the same, in radians; 0 if any does.
        folds: How many evenly turned poses look much alike.
        is_round: Whether all angles do, so that the folds are only steps.
        marks: The points at which those poses differ.
        changes: How much each of those turns changes the marks.
        repeats: Shifts under which it looks much alike.
        repeat_change: How much the first of those changes the marks.
    """

    centre: tuple[float, float]
    period: float
    folds: int = 1
    is_round: bool = False
    marks: Floats | None = None
    changes: Floats | None = None
    repeats: Floats | None = None
    repeat_change: float = 0


@dataclass(frozen=True, eq=False)
class Views:
    """The template at each angle and scale, as masked cells for the coarse search.

    Attributes:
        poses: For each view, the size of its layer's pixels, its angle in radians, and its scale.
        counts: For each, its window's columns and rows, its cells, and how many must match.
        cells: Every view's cells, one after another: row, column and bits.
        stretches: If the template may lean, how each view is foreshortened.
    """

    poses: Floats
    counts: Indices
    cells: Indices
    stretches: Floats | None = None

    def grids(self) -> list[Bytes]:
        """Each view as a grid of cells."""
        grids = [np.zeros((rows, columns), np.uint8) for columns, rows, _, _ in self.counts]
        each = np.split(self.cells, np.cumsum(self.counts[:-1, 2]))
        for grid, cells in zip(grids, each, strict=True):
            grid[cells[:, 0], cells[:, 1]] = cells[:, 2]
        return grids


@dataclass(frozen=True, eq=False)
class Template:
    """One picture of an object. Its points are measured from the anchor, in its own pixels.

    Attributes:
        size: The picture's width and height.
        origin: The point of the picture to report.
        anchor: The point of the picture that the object turns about.
        angles: The least and greatest angle, in radians.
        tilt: How far it may lean, in radians.
        is_outlined: Whether its edges are surely the object's, and not its surroundings'.
        levels: Coarsest first. The last is at full resolution.
        scored_level: The index of the one at which a candidate is accepted or dropped.
        middle: The same levels for the picture's middle, if the rest may be its surroundings.
        interior: Points spread over the object's area.
        hull: A convex polygon around the edges, clockwise on screen.
        picture: None for a template that was saved by release 0.1.0.
    """

    name: str
    size: tuple[int, int]
    origin: tuple[float, float]
    anchor: tuple[float, float]
    angles: tuple[float, float]
    scales: tuple[float, float]
    tilt: float
    polarity: bool
    color: bool
    is_outlined: bool
    levels: list[PyramidLevel]
    scored_level: int
    middle: list[PyramidLevel]
    interior: Floats
    hull: Floats
    picture: Appearance | None = None
    symmetry: Symmetry | None = None
    views: Views | None = None

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        parts = {field.name: record.get(field.name) for field in fields(cls)}
        for name in ("levels", "middle"):
            parts[name] = [PyramidLevel(**level) for level in record[name]]
        for name, kind in {"picture": Appearance, "symmetry": Symmetry, "views": Views}.items():
            parts[name] = parts[name] and kind(**record[name])
        return cls(**parts)  # type: ignore[arg-type]

    @property
    def pixels(self) -> Bytes | None:
        """The picture, in 8 bits, as (h, w) or (h, w, 3); None if it was not saved."""
        if self.picture is None:
            return None
        pixels = self.picture.pixels
        return pixels[..., 0] if pixels.shape[2] == 1 else pixels

    @property
    def mask(self) -> Flags:
        """Which pixels are the object, as (h, w): the mask that was given, or one inferred."""
        if self.picture is None or self.picture.mask is None:
            return np.ones(self.size[::-1], bool)
        return self.picture.mask[..., 0] > 0

    @cached_property
    def edge_points(self) -> Floats:
        """The edge points that matter to a match, as (n, 2), in the picture's coordinates."""
        return main_points(self.levels[-1].edges) + np.array(self.anchor, np.float32)


def is_main(edges: Floats) -> Flags:
    """Which edge points are neither faint nor taken for clutter."""
    return edges[:, WEIGHT] > _MIN_WEIGHT * edges[:, WEIGHT].max()


def main_points(edges: Floats) -> Floats:
    return edges[is_main(edges), AT]

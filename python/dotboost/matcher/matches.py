"""What a matcher finds in one image."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dotboost import _core
from dotboost.arrays import Floats
from dotboost.geometry import boxes
from dotboost.geometry.warping import opencv_matrix, turning
from dotboost.matcher.template import Template
from dotboost.model.detections import Detections


class Table(NamedTuple):
    """A matcher's templates. It is replaced whole, never changed, so threads can share it."""

    templates: tuple[Template, ...] = ()
    shapes: tuple[_core.Shape, ...] = ()
    class_names: tuple[str, ...] = ()
    # For each template: its class, period, range of angles, size, anchor and origin.
    facts: Floats = np.empty((0, 10))

    def adding(self, new: Template, name: str) -> "Table":
        names = self.class_names + (name,) * (name not in self.class_names)
        row = (names.index(name), new.period, *new.angles, *new.size, *new.anchor, *new.origin)
        facts = np.vstack([self.facts, np.asarray_chkfinite(row, float)])
        return Table((*self.templates, new), (*self.shapes, new.compiled), names, facts)


@dataclass(slots=True, eq=False, repr=False, kw_only=True)
class Matches(Detections):
    """Detections with a pose. `xyxy` bounds the corners, and `confidence` is the outline's share.

    Attributes:
        center: Where the template's origin lies, as (n, 2).
        angle: Degrees, counter-clockwise on screen.
        scale: The object's size over the template's.
        corners: The template's own corners, clockwise from its top left, as (n, 4, 2).
        matrix: What `cv2.warpAffine` needs to lay the template on the scene, as (n, 2, 3).
        residual: The edges' RMS misfit, in pixels.
    """

    center: Floats
    angle: Floats
    scale: Floats
    corners: Floats
    matrix: Floats
    residual: Floats

    @classmethod
    def of(cls, rows: Floats, table: Table) -> Self:
        """From the core's rows: template, confidence, residual, anchor x and y, angle and scale."""
        facts = table.facts[rows[:, 0].astype(int)]
        size, anchor, origin = facts[:, 4:6], facts[:, 6:8], facts[:, 8:10]
        angle, scale = _nearest_zero(rows[:, 5], *facts[:, 1:4].T), rows[:, 6]
        linear = turning(angle) * scale[:, None, None]
        shift = rows[:, 3:5] - np.einsum("nij,nj->ni", linear, anchor)
        points = np.concatenate(
            [boxes.corners(np.hstack([0 * size, size])), origin[:, None]], axis=1
        )
        points = np.einsum("nij,nkj->nki", linear, points) + shift[:, None]
        corners = points[:, :4]
        return cls(
            np.hstack([corners.min(axis=1), corners.max(axis=1)]).astype(np.float32),
            rows[:, 1].astype(np.float32),
            facts[:, 0].astype(np.int64),
            table.class_names,
            center=points[:, 4],
            angle=np.degrees(angle),
            scale=scale,
            corners=corners,
            matrix=opencv_matrix(linear, shift),
            residual=rows[:, 2],
        )

    def _outlines(self) -> Floats:
        return self.corners

    def _place(self, index: int) -> str:
        (x, y), angle, scale = self.center[index], self.angle[index], self.scale[index]
        return f"({x:.2f}, {y:.2f}), {angle:.2f} degrees, scale {scale:.3f}"


def _nearest_zero(angle: Floats, period: Floats, low: Floats, high: Floats) -> Floats:
    """Of the angles that look the same, the one nearest zero within the range, if one is in it."""
    period = np.where(period > 0, period, 2 * np.pi)
    turns = np.rint(-angle / period)
    fewest, most = np.ceil((low - 1e-6 - angle) / period), np.floor((high + 1e-6 - angle) / period)
    return angle + period * np.where(fewest <= most, np.clip(turns, fewest, most), 0)

"""The shapes of the scanning windows, found by clustering those of the boxes."""

from dataclasses import dataclass

import numpy as np

from dotboost.arrays import Array, Flags, Floats
from dotboost.dot.cascade import Turn, Window
from dotboost.geometry import boxes, rects

# A box this far from its window in log aspect ratio still overlaps it with an IoU of 0.68.
_REACH = 0.42
# The same for a turned box, which needs more windows and may lie further off: an IoU of about 0.55.
_TURNED_REACH = 0.65
# The share of the boxes that must be within reach of a window.
_COVERED = 0.92
# Turned boxes may have this many times as many windows.
_TURNED_FACTOR = 3
_KMEANS_ROUNDS = 10


@dataclass(frozen=True)
class WindowShape:
    window: Window
    turn: Turn | None

    def rects(self, centres: Floats, sizes: Floats) -> Floats:
        """The boxes that windows at these places and sizes stand for."""
        if self.turn is None:
            return boxes.around(centres, boxes.sides_of(sizes, self.window.aspect))
        return rects.around(centres, sizes[:, None] * self.turn.sides, np.array(self.turn.angle))


def choose_shapes(
    all_rects: Floats, most: int, cells: int, margin: int
) -> list[tuple[WindowShape, Flags]]:
    """The fewest shapes that leave nearly every box within reach of one, each with its boxes."""
    turned, points = rects.is_turned(all_rects), _shape_vectors(all_rects)
    reach = _TURNED_REACH if turned else _REACH
    # Along the line of upright shapes, or around the plane of turned ones.
    ordered = points[np.argsort(np.angle(points) if turned else points.real, kind="stable")]
    for count in range(1, most * (_TURNED_FACTOR if turned else 1) + 1):
        centres = ordered[((np.arange(count) + 0.5) / count * len(points)).astype(int)]
        for _ in range(_KMEANS_ROUNDS if count > 1 or turned else 0):
            nearest = np.abs(points[:, None] - centres).argmin(axis=1)
            centres = np.array([points[nearest == k].mean() for k in np.unique(nearest)])
        distances = np.abs(points[:, None] - centres)
        if np.quantile(distances.min(axis=1), _COVERED) <= reach:
            break
    near = distances <= np.maximum(distances.min(axis=1, keepdims=True), reach / 2)
    each = zip(centres, near.T, strict=True)
    return [(_shape(centre, turned, cells, margin), own) for centre, own in each]


def _shape_vectors(all_rects: Floats) -> Array:
    """Each box's shape as a complex number, in which equal distances cost about equal overlap.

    Its phase is twice the box's angle. Its length grows with the log aspect ratio, so upright boxes
    lie on the real line, and a square is the same at any angle.
    """
    aspects, angle = boxes.aspects(all_rects[:, :4]), rects.parts(all_rects)[2]
    return aspects + 0j if angle is None else np.sinh(aspects / 2) * 2 * np.exp(2j * angle)


def _shape(vector: complex, turned: bool, cells: int, margin: int) -> WindowShape:
    if not turned:
        return WindowShape(Window.of(vector.real, cells, margin), None)
    sides, angle = boxes.sides_of(1, 2 * np.arcsinh(abs(vector) / 2)), np.angle(vector) / 2
    extent = boxes.sides(rects.bounds(rects.around(np.zeros(2), sides, np.array(angle))))
    # The window's box has the turned box's area, and its margin takes in the rest of the bounds.
    beyond = np.sqrt(cells) * (np.sqrt(extent.prod()) - 1) / 2
    window = Window.of(np.log(extent[0] / extent[1]), cells, max(margin, round(beyond)))
    return WindowShape(window, Turn(float(angle), (float(sides[0]), float(sides[1]))))

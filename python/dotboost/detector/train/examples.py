"""The labelled objects, each cut out with its surroundings."""

from dataclasses import dataclass

import numpy as np

from dotboost import _core
from dotboost.arrays import Bytes, Floats
from dotboost.data.sample import Label
from dotboost.detector.train.mosaics import reflected
from dotboost.geometry import boxes, rects, turned_boxes

# An example's picture reaches beyond its box by this share of a side, and of the box's size.
_CONTEXT = 0.5
# A picture is all object if the box spans this share of both its sides.
_TIGHT = 0.9


@dataclass(frozen=True, eq=False)
class Example:
    """One object with its surroundings."""

    image: Bytes
    # Its upright box in `image`, and the box to learn there, which may be turned.
    box: Floats
    rect: Floats
    label: Label
    name: str
    # Its place among all the objects of the training data, or -1 if training found it.
    position: int
    photo: int
    # True if its picture was all object, so that its surroundings are not real.
    tight: bool


def rect_of(label: Label, oriented: bool) -> Floats:
    """The box that a label teaches: its upright one, or the least turned one around its outline."""
    if not oriented:
        return label.box
    return rects.from_corners(turned_boxes.enclosing(label.outline, label.box))


def cut_example(
    pyramid: _core.Pyramid,
    label: Label,
    oriented: bool,
    pixels: float,
    least_step: float,
    source: tuple[str, int, int],
) -> Example:
    """An object, shrunk to a size of at most `pixels`. `source` is its name, position and photo."""
    rect, extent = rect_of(label, oriented), boxes.sides(label.box)
    size = float(boxes.sizes(rect[:4]))
    step = max(least_step, size / pixels)
    reach = np.ceil(_CONTEXT * (extent + size) / step)
    origin = np.floor(label.box[:2] / step - reach)
    shape = np.ceil(extent / step + 2 * reach + 1).astype(int)
    image = pyramid.crop(np.concatenate([origin, origin + shape]) * step, shape.tolist())
    box, rect = (rects.moved(own, 1 / step, -origin) for own in (label.box, rect))
    tight = bool((extent > _TIGHT * np.array(pyramid.size)).all())
    if tight:
        # The streaks of a repeated edge would start exactly at the box, and give it away.
        first, end = np.floor(box[:2] + 0.5).astype(int), np.floor(box[2:] + 0.5).astype(int)
        end = np.maximum(end, first + 1)
        image = reflected(image[first[1] : end[1], first[0] : end[0]], first, shape - end)
    return Example(image, box, rect, label, *source, tight)

"""A picture that training mines for false alarms."""

from dataclasses import dataclass, field

import numpy as np

from dotboost import _core
from dotboost.arrays import Bytes, Floats, Indices

# The class of an object that is too distorted to learn from.
UNSURE = -1
# The photo of a scene that training made up.
GENERATED = -1


def _no_boxes() -> Floats:
    return np.empty((0, 4), np.float32)


@dataclass(frozen=True, eq=False)
class Scene:
    """A picture with its objects. Anything else that is found in it is a false alarm."""

    pixels: _core.Pyramid
    # The objects' boxes, upright or turned: see `geometry.rects`.
    rects: Floats = field(default_factory=_no_boxes)
    class_id: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    ignore: Floats = field(default_factory=_no_boxes)
    # The photo that it came from. Whatever shares one is held out together.
    photo: int = GENERATED
    # False for a scene that training made up or changed.
    genuine: bool = False
    # The classes of which it may hold objects that have no label.
    unlabelled_classes: frozenset[int] = frozenset()
    # Boxes known to hold no object.
    negatives: Floats = field(default_factory=_no_boxes)

    @property
    def area(self) -> int:
        return self.pixels.size[0] * self.pixels.size[1]


def whole_image(scene: Scene) -> Bytes:
    """A scene's pixels, as (h, w, channels)."""
    return scene.pixels.crop((0, 0, *scene.pixels.size), scene.pixels.size)

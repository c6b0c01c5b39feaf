"""A picture that training mines for false alarms."""

from dataclasses import dataclass, field

import numpy as np

from dotboost import _core
from dotboost.arrays import Bytes, Floats, Indices

UNSURE = -1
GENERATED = -1


@dataclass(frozen=True, eq=False)
class Scene:
    """A picture whose objects are all known, so that anything else found in it is a false alarm."""

    pixels: _core.Pyramid
    xyxy: Floats = field(default_factory=lambda: np.empty((0, 4), np.float32))
    # UNSURE marks an object too distorted to learn from.
    class_id: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    ignore: Floats = field(default_factory=lambda: np.empty((0, 4), np.float32))
    # The photo that it came from. Whatever shares one is held out together.
    photo: int = GENERATED
    # False for a scene that training made up or changed.
    genuine: bool = False

    @property
    def area(self) -> int:
        return self.pixels.size[0] * self.pixels.size[1]


def whole_image(scene: Scene) -> Bytes:
    """A scene's pixels, as (h, w, channels)."""
    return scene.pixels.crop((0, 0, *scene.pixels.size), scene.pixels.size)

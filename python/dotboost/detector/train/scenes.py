"""A picture that training mines for false alarms."""

from dataclasses import dataclass, field

import numpy as np

from dotboost import _core
from dotboost.arrays import Bytes, Floats, Indices
from dotboost.geometry import rects
from dotboost.model.detections import Detections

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


def detect_in(detector: _core.Detector, scene: Scene, calibrated: bool = False) -> Detections:
    """Everything that a detector finds in a scene: with confidences, or else with raw scores."""
    xyxy, scores, class_id, turned = detector.detect_in(scene.pixels, calibrated)
    return Detections(xyxy, scores, class_id, detector.class_names, *turned or ())


def found_rects(found: Detections) -> Floats:
    """The boxes of detections, turned if they are."""
    return found.xyxy if found.corners is None else rects.from_corners(found.corners)

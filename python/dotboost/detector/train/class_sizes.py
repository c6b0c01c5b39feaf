"""What a box's size says of its class. A network cannot see it: every box is resized for it."""

from collections.abc import Sequence

import numpy as np

from dotboost.detector.train.parts import ClassSize
from dotboost.detector.train.scenes import Scene
from dotboost.geometry import boxes

# The error of a detected box's log size.
_DETECTION_ERROR = 0.04
# Each class counts as having this many more objects, spread as those of all classes are. A class
# with few examples then claims no exact size.
_PRIOR_OBJECTS = 1.0


def class_sizes(scenes: Sequence[Scene], classes: int) -> list[ClassSize]:
    """The distribution of each class's size; none where there is one class, or nothing to go by."""
    scenes = [scene for scene in scenes if scene.genuine and len(scene.rects)]
    if classes == 1 or not scenes:
        return []
    class_id = np.concatenate([scene.class_id for scene in scenes])
    logs = np.log(np.concatenate([boxes.sizes(scene.rects[:, :4]) for scene in scenes]))
    weights = np.bincount(class_id, minlength=classes) + _PRIOR_OBJECTS
    means = (np.bincount(class_id, logs, classes) + _PRIOR_OBJECTS * logs.mean()) / weights
    squares = np.bincount(class_id, (logs - means[class_id]) ** 2, classes)
    variances = (squares + _PRIOR_OBJECTS * logs.var()) / weights + _DETECTION_ERROR**2
    return [
        ClassSize(*own)
        for own in zip(np.exp(means).tolist(), np.sqrt(variances).tolist(), strict=True)
    ]

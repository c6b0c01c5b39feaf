"""Pictures of flat patches, and a stand-in detector that reads them, so that few tests train."""

import time
from dataclasses import dataclass

import cv2
import numpy as np
from dotboost import Detections
from dotboost.data.sample import Label

NONE = np.empty((0, 4), np.float32)
# Six places in a picture of 320 x 240.
PLACES = [[x, y, x + 60, y + 50] for y in (30, 140) for x in (20, 130, 240)]


def write_patches(path, confidences=(), class_id=0):
    """A patch at each place in turn. Its brightness is its confidence, its channel its class."""
    image = np.zeros((240, 320, 3), np.uint8)
    for (x0, y0, x1, y1), confidence in zip(PLACES, confidences, strict=False):
        image[y0:y1, x0:x1, class_id] = round(200 * confidence)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", image)[1])


@dataclass
class PatchDetector:
    data: object
    recipe: object
    threshold: float = 0.5
    estimate: object = None

    def detect(self, image, threshold):
        values = np.array([image[y0, x0] for x0, y0, _, _ in PLACES]) / 200
        found = Detections(np.float32(PLACES), values.max(axis=1), values.argmax(axis=1))
        found = found[np.argsort(-found.confidence, kind="stable")]
        return found[found.confidence >= threshold]

    def save(self, path):
        path.write_text(str(sum(len(sample.objects) for sample in self.data)))


def labels(xyxy, class_id=0, ignored=False):
    return [Label(np.float32(box), class_id, ignored) for box in xyxy]


def eventually(condition, seconds=180):
    """The condition's first true value. The limit allows for a training on a busy machine."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "the condition never held"
        time.sleep(0.02)
    return value

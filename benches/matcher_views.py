"""`desk`, with its training crops as the views: the four modes of mask learning, and linemod."""

import cv2
import numpy as np
from dotboost import Detections, DotboostError, Matcher
from dotboost.geometry import boxes
from dotboost.matcher.build.masks import MODES
from dotboost.metrics.summary import score
from linemod import linemod
from publishing import percent, table
from sets import folder, load, on_every_core

MARGIN = 4


def views():
    """Each training object with a few pixels around it, and its class."""
    data = load("desk", "train")
    for given in data:
        pixels, sample, _ = given.read()
        image = cv2.copyMakeBorder(pixels, *[MARGIN] * 4, cv2.BORDER_REPLICATE)
        for (x0, y0, x1, y1), class_id in zip(
            sample.xyxy.astype(int), sample.class_id, strict=True
        ):
            yield image[y0 : y1 + 2 * MARGIN, x0 : x1 + 2 * MARGIN], data.class_names[class_id]


def ap50(found):
    """`found` holds each test image's names, confidences and boxes, margins included."""
    test, detections = load("desk", "test"), []
    for names, confidence, xyxy in found:
        class_id = np.array([test.class_names.index(name) for name in names], int)
        tight = boxes.as_boxes(xyxy, "boxes") + np.array([1, 1, -1, -1]) * MARGIN
        rectangles = np.hstack([tight[:, :2], boxes.sides(tight)])
        kept = (
            cv2.dnn.NMSBoxesBatched(
                rectangles.tolist(), list(map(float, confidence)), class_id, 0, 0.3
            )
            if len(names)
            else []
        )
        detections.append(Detections(tight, np.array(confidence), class_id)[np.array(kept, int)])
    return score(test, detections, dict(enumerate(test.class_names)), 0).ap50


def ours(mode):
    matcher = Matcher(mode, folder("backgrounds"))
    for image, name in views():
        try:
            matcher.add(image, name, angles=(0, 0))
        except DotboostError as error:
            print(f"Left out a view of {name}: {error}")
    found = [matcher.match(sample.image(), threshold=0) for sample in load("desk", "test")]
    return ap50([(one.names, one.confidence, one.xyxy) for one in found])


def theirs():
    found, _ = linemod(list(views()), [s.image() for s in load("desk", "test")], [0], 70)
    return ap50([list(zip(*rows, strict=True)) or ([], [], []) for rows in found])


if __name__ == "__main__":
    figures = [*on_every_core(ours, MODES), theirs()]
    table("desk", [*(f"`{mode}`" for mode in MODES), "linemod"], [map(percent, figures)])

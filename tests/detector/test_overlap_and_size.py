"""Objects that only their overlap, their size or their surroundings tell apart."""

from dataclasses import replace

import cv2
import dotboost
import numpy as np
from dotboost import Dataset, Detector
from dotboost.geometry import boxes
from drawn import QUICK, assert_finds, background, frames, paste


def trays(count, seed, draw):
    """Six places on a plain tray. `draw` fills one, and gives its boxes with their names."""
    rng, images, xyxy, labels = np.random.default_rng(seed), [], [], []
    for _ in range(count):
        image = rng.normal(rng.uniform(70, 110), 3, (200, 300, 3)).astype(np.uint8)
        centres = (np.indices((3, 2)).reshape(2, -1).T + 0.5) * 100 + rng.uniform(-8, 8, (6, 2))
        own = [pair for centre in centres.astype(int) for pair in draw(image, centre, rng)]
        images.append(image)
        xyxy.append([box for box, _ in own])
        labels.append([name for _, name in own])
    return Dataset.from_arrays(images, xyxy, labels)


def assert_all_named(model, data):
    confusion = dotboost.evaluate(model, data).confusion
    assert np.trace(confusion) >= 0.94 * confusion.sum(), confusion


def test_a_label_that_covers_most_of_its_carton_is_an_object_of_its_own(one_fold):
    def carton(image, centre, rng):
        half = rng.integers(32, 40, 2)
        parts = [("carton", half, (70, 130, 180)), ("label", half - 5, (240, 240, 240))]
        for name, own, colour in parts[: rng.integers(1, 3)]:
            cv2.rectangle(image, (centre - own).tolist(), (centre + own - 1).tolist(), colour, -1)
            yield [*(centre - own), *(centre + own)], name

    assert_all_named(
        Detector.train(trays(14, 0, carton), replace(QUICK, effort=0.6)), trays(6, 1, carton)
    )


def test_classes_that_differ_only_in_size(one_fold):
    def washer(image, centre, rng):
        radius = int(rng.choice([18, 23, 30]))
        cv2.circle(image, centre.tolist(), radius, (200,) * 3, -1, cv2.LINE_AA)
        cv2.circle(image, centre.tolist(), radius // 2, (90,) * 3, -1, cv2.LINE_AA)
        yield [*(centre - radius), *(centre + radius + 1)], f"M{radius}"

    assert_all_named(Detector.train(trays(14, 0, washer), QUICK), trays(6, 1, washer))


def test_one_object_never_gets_two_classes(two_classes):
    for sample in frames(6, seed=3, kinds=("left", "right")):
        found = two_classes.detect(sample.image(), threshold=0)
        assert (boxes.iou(found.xyxy[:, None], sample.xyxy) > 0.6).sum(axis=0).tolist() == [1, 1]


def test_printed_text_holds_nothing(detector):
    page = np.full((480, 640, 3), 245, np.uint8)
    for line in range(8):
        text, scale = "AOQ 80 @ Do&4 VA Ø06"[line:], 1.2 + 0.15 * line
        cv2.putText(page, text, (5, 50 + 58 * line), line % 4, scale, (20, 20, 20), 2 + line % 3)
    assert len(detector.detect(page)) == 0


def test_a_mosaic_gives_what_its_tiles_give(detector):
    def tile(index):
        image = background(index, 256, 256)
        box = paste(image, "badge", (128, 128), (50 + index, 50 + index))[0]
        return image, box

    tiles = [tile(index) for index in range(36)]
    mosaic = np.vstack(
        [np.hstack([own for own, _ in tiles[at : at + 6]]) for at in range(0, 36, 6)]
    )
    shifted = [np.add(box, [at % 6 * 256, at // 6 * 256] * 2) for at, (_, box) in enumerate(tiles)]
    assert_finds(detector.detect(mosaic), shifted)

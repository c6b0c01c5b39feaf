import tracemalloc

import cv2
import dotboost
import numpy as np
import pytest
from dotboost import Dataset, Detections, DotboostError
from dotboost.geometry import boxes
from drawn import frames

KINDS = ("left", "right")


@pytest.mark.parametrize("method", ["best", "rescored", "refined"])
def test_a_detection_takes_an_outline_and_metadata(two_classes, method, tmp_path):
    two_classes.save(tmp_path / "model")
    model = dotboost.load(tmp_path / "model")
    trained_on = [label for sample in frames(12, seed=0, kinds=KINDS) for label in sample.objects]
    for sample in frames(3, seed=4, kinds=KINDS):
        found = model.detect(sample.image())
        lent = model.transfer(sample.image(), found, method)
        truth = sample.masks()[boxes.nearest(found.xyxy, sample.xyxy)[1]]
        assert (
            (lent.masks & truth).sum(axis=(1, 2)) / (lent.masks | truth).sum(axis=(1, 2)) > 0.75
        ).all()
        assert lent.metadata == [{"kind": name} for name in found.names]
        assert [[trained_on[i].class_id for i in row] for row in lent.examples] == [
            [c] * 5 for c in found.class_id
        ]


def test_a_crowd_takes_no_frame_of_memory_for_each_detection(detector):
    (sample,) = frames(1, seed=7)
    image = np.tile(sample.image(), (12, 12, 1))
    corners = np.indices((12, 12)).reshape(2, -1).T * (320, 240)
    xyxy = (sample.xyxy + np.tile(corners, 2)[:, None]).reshape(-1, 4)
    tracemalloc.start()
    lent = detector.transfer(image, Detections(xyxy, np.ones(288), np.zeros(288, int)), "best")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < image.nbytes / 3
    np.testing.assert_array_equal(lent.xyxy, xyxy)
    for own, (x0, y0, x1, y1), truth in zip(
        lent.box_masks[-2:], lent.xyxy, sample.masks(), strict=False
    ):
        assert (own == truth[y0:y1, x0:x1]).mean() > 0.9


def test_outlines_neither_depend_on_opencvs_generator_nor_disturb_it(detector):
    image, masks = frames(1, seed=7)[0].image(), []
    found = detector.detect(image)
    for seed in (2, 3):
        cv2.setRNGSeed(seed)
        expected = cv2.randu(np.zeros(4), 0, 1)
        cv2.setRNGSeed(seed)
        masks.append(detector.transfer(image, found).masks)
        np.testing.assert_array_equal(cv2.randu(np.zeros(4), 0, 1), expected)
    np.testing.assert_array_equal(*masks)


def test_nothing_found_transfers_nothing(detector):
    blank = np.zeros((50, 70), np.uint8)
    assert detector.transfer(blank, detector.detect(blank)).masks.shape == (0, 50, 70)


def test_metadata_that_cannot_be_saved_is_refused_before_training():
    data = Dataset.from_arrays(
        [np.zeros((50, 50), np.uint8)], [[[5, 5, 40, 40]]], metadata=[[object()]]
    )
    with pytest.raises(DotboostError, match=r"metadata of images\[0\] must fit JSON"):
        dotboost.Detector.train(data)

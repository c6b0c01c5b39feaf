import dotboost
import numpy as np
import pytest
from dotboost import Dataset, DotboostError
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


def test_nothing_found_transfers_nothing(detector):
    blank = np.zeros((50, 70), np.uint8)
    assert detector.transfer(blank, detector.detect(blank)).masks.shape == (0, 50, 70)


def test_metadata_that_cannot_be_saved_is_refused_before_training():
    data = Dataset.from_arrays(
        [np.zeros((50, 50), np.uint8)], [[[5, 5, 40, 40]]], metadata=[[object()]]
    )
    with pytest.raises(DotboostError, match=r"metadata of images\[0\] must fit JSON"):
        dotboost.Detector.train(data)

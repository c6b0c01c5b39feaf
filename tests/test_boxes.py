import numpy as np
import pytest
from dotboost import Detections
from dotboost.geometry import boxes


@pytest.mark.parametrize("measure", [boxes.iou, boxes.share_inside])
def test_nearest_in_a_crowd_agrees_with_every_pair(measure):
    rng = np.random.default_rng(0)
    a, b = (
        boxes.around(rng.uniform(0, 900, (n, 2)), rng.uniform(5, 60, (n, 2))) for n in (700, 900)
    )
    best, which = boxes.nearest(a, b, measure)
    np.testing.assert_allclose(best, measure(a[:, None], b).max(axis=1))
    np.testing.assert_allclose(best[best > 0], measure(a, b[which])[best > 0])


def test_a_class_named_in_invalid_text_is_drawn():
    found = Detections(np.array([[5.0, 20, 60, 50]]), np.ones(1), np.zeros(1, int), ["\udce9", "b"])
    assert found.draw(np.zeros((64, 64), np.uint8)).any()


def test_detections_index_together():
    xyxy = np.arange(12, dtype=np.float32).reshape(3, 4)
    found = Detections(xyxy, np.array([0.9, 0.6, 0.3]), np.array([1, 0, 1]), ["cat", "dog"])
    assert found[found.class_id == 1].confidence.tolist() == [0.9, 0.3]
    assert found[:2].names == ["dog", "cat"]
    assert found[-1].xyxy.tolist() == [[8, 9, 10, 11]]
    assert [len(one) for one in found] == [1, 1, 1]
    assert "dog 0.90 at (0, 1, 2, 3)" in repr(found)

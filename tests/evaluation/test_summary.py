import dotboost
import numpy as np
import pytest
from dotboost import Dataset, Detections, DotboostError
from dotboost.data.sample import Label, Sample
from dotboost.geometry import boxes
from dotboost.metrics.curves import Curve
from dotboost.metrics.summary import score
from drawn import frames, write_coco
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


@pytest.mark.parametrize("seed", range(4))
def test_average_precision_equals_pycocotools(tmp_path, seed):
    rng = np.random.default_rng(seed)
    samples, found = [], []
    for _ in range(12):
        count = rng.integers(1, 9)
        truth = boxes.around(rng.integers(30, 90, (count, 2)), 2 * rng.integers(8, 25, (count, 2)))
        class_id = rng.integers(0, 3, count)
        labels = [
            Label(b, int(c), rng.random() < 0.2) for b, c in zip(truth, class_id, strict=True)
        ]
        samples.append(Sample(np.zeros((120, 120), np.uint8), labels))
        near = rng.integers(0, count, 25)
        guesses = np.where(rng.random(25) < 0.8, class_id[near], rng.integers(0, 3, 25))
        found.append(
            Detections(truth[near] + rng.integers(-4, 5, (25, 4)), rng.random(25).round(2), guesses)
        )

    reference = COCO(write_coco(Dataset(samples, "abc"), tmp_path))
    results = [
        {"image_id": image, "category_id": 7 + 2 * c, "bbox": [*b[:2], *boxes.sides(b)], "score": s}
        for image, one in enumerate(found)
        for b, s, c in zip(one.xyxy, one.confidence, one.class_id, strict=True)
    ]
    oracle = COCOeval(reference, reference.loadRes(results), "bbox")
    oracle.evaluate()
    oracle.accumulate()
    oracle.summarize()
    ours = score(samples, found, dict(enumerate("abc")), 0.5)
    assert [ours.ap, ours.ap50, ours.ap75] == pytest.approx(oracle.stats[:3], abs=1e-9)
    by_class = oracle.eval["precision"][0, :, :, 0, -1].mean(axis=0)
    assert [part.ap50 for part in ours.per_class.values()] == pytest.approx(by_class, abs=1e-9)


def test_a_curve_worked_by_hand():
    correct = np.array([True, False, True, True, False, False, True])
    curve = Curve(np.linspace(0.9, 0.3, 7), correct, objects=5, images=5, windows=1000)
    assert curve.at(0.65) == pytest.approx((2 / 3, 0.4, 0.5))
    assert curve.best_threshold() == pytest.approx((0.6, 2 / 3))
    assert curve.detection_rate([0.1, 0.3, 0.4, 0.6]) == pytest.approx([0.2, 0.6, 0.6, 0.8])
    assert curve.false_per_window[-1] == 0.003
    assert curve.log_average_miss_rate == pytest.approx((0.8**6 * 0.4**2 * 0.2) ** (1 / 9))


def test_count_errors_leave_out_what_is_ignored():
    box = np.array([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]], np.float32)
    data = Dataset.from_arrays([None, None], [box[:1], box[:2]], ignore=[box[1:2], []])
    found = [
        Detections(box, np.ones(3), np.zeros(3, int)),
        Detections(box, np.full(3, 0.1), np.zeros(3, int)),
    ]
    assert score(data, found, {0: "object"}, 0.5).count_errors.tolist() == [1, -2]


def test_classes_are_paired_by_name(two_classes):
    data = frames(4, seed=3, kinds=("left", "right"))
    straight, swapped = (
        dotboost.evaluate(two_classes, d) for d in (data, data.only(["right", "left"]))
    )
    assert straight.figures() == swapped.figures()
    assert list(dotboost.evaluate(two_classes, data.only("right")).per_class) == ["right"]
    with pytest.raises(DotboostError, match="finds left, right, but the data has badge"):
        dotboost.evaluate(two_classes, frames(1, seed=3))


def test_a_class_that_the_data_lacks_can_only_give_false_alarms(two_classes):
    left = frames(4, seed=3, kinds=("left", "right")).only("left")
    unfiltered = dotboost.Dataset(left, left.class_names)
    assert dotboost.evaluate(two_classes, left[:4]).count_errors.tolist() == [0] * 4
    assert dotboost.evaluate(two_classes, unfiltered).count_errors.tolist() == [1] * 4

"""Confusions, mistakes, incomplete labels and turned boxes, on detections written by hand."""

from dataclasses import replace

import numpy as np
import pytest
from dotboost import Detections
from dotboost.data.sample import Label, Sample
from dotboost.geometry import boxes, turned_boxes
from dotboost.metrics.summary import score

CLASSES = {0: "cat", 1: "dog"}


def box(place, shift=0, side=20):
    return np.array([100 * place + shift, 0, 100 * place + shift + side, side], np.float32)


def detections(*rows):
    xyxy, confidence, class_id = map(np.array, zip(*rows, strict=True))
    return Detections(xyxy, confidence, class_id)


def test_a_confusion_matrix_worked_by_hand():
    labels = [Label(box(place), class_id) for place, class_id in enumerate([0, 0, 0, 1, 1])]
    found = detections(
        (box(0), 0.9, 1),  # A second class for a cat that is also found as one.
        (box(0, 2), 0.6, 0),
        (box(1), 0.9, 1),  # A cat found as a dog,
        (box(1), 0.1, 0),  # and as a cat only under the threshold.
        (box(3), 0.9, 1),
        (box(4), 0.2, 0),
        (box(5), 0.9, 0),  # Ignored.
        (box(6), 0.9, 0),
    )
    result = score([Sample("", [*labels, Label(box(5), 0, ignored=True)])], [found], CLASSES, 0.5)
    assert result.confusion.tolist() == [[1, 1, 1], [0, 1, 1], [1, 1, 0]]
    assert result.per_class["dog"].confusion.tolist() == [[1, 1], [2, 0]]
    assert result.figures()["confusion"]["classes"] == ["cat", "dog"]


def test_the_confusion_matrix_agrees_with_precision_and_recall():
    rng, classes = np.random.default_rng(0), {4: "a", 1: "b", 2: "c"}
    truth = boxes.around(rng.uniform(0, 200, (150, 2)), rng.uniform(20, 30, (150, 2)))
    sample = Sample("", [Label(one, rng.integers(5)) for one in truth])
    found = Detections(truth + rng.normal(0, 3, (150, 4)), rng.random(150), rng.integers(0, 5, 150))
    result = score([sample], [found], classes, 0.3)
    counts = result.confusion
    for i, name in enumerate("abc"):
        expected = (counts[i, i] / counts[:, i].sum(), counts[i, i] / counts[i].sum())
        assert result.per_class[name].curve.at(0.3)[:2] == pytest.approx(expected)


def test_misses_are_ranked_by_how_near_a_detection_came():
    labels = [Label(box(place), 0) for place in range(6)]
    labels += [Label(box(6, side=60), 0), Label(box(7), 0), Label(box(7, 5), 0)]
    found = detections(
        (box(0, 7), 0.9, 0),  # An IoU of 0.48.
        (box(1), 0.4, 0),
        (box(2), 0.9, 1),
        (box(3, 15), 0.9, 0),
        (box(4), 0.01, 0),
        (box(7), 0.9, 0),  # It found its own object, and is no credit to the neighbour.
    )
    misses = score([Sample("", labels)], [found], CLASSES, 0.5).misses
    assert [miss.xyxy[0] for miss in misses] == [600, 500, 705, 400, 300, 200, 100, 0]
    assert [miss.confidence for miss in misses] == [0, 0, 0, 0.01, 0.9, 0.9, 0.4, 0.9]
    assert misses[0].counterpart is None
    assert misses[5].counterpart[1:] == ("dog", 1)


@pytest.mark.parametrize(
    ("changes", "alarms"),
    [
        ({}, [100, 200, 300, 400]),
        ({"complete": False}, []),
        ({"unlabelled_classes": frozenset([1])}, [100, 200]),
        ({"complete": False, "negatives": np.array([box(1, 2), box(4, -9, 80)])}, [100, 400]),
        ({"unlabelled_classes": frozenset([1]), "negatives": box(3, 2)[None]}, [100, 200, 300]),
        ({"complete": False, "negatives": box(1, 15)[None]}, []),
    ],
)
def test_what_may_be_an_unlabelled_object_is_no_false_alarm(changes, alarms):
    sample = replace(Sample("", [Label(box(0), 0), Label(box(9), 1)]), **changes)
    found = detections((box(0), 0.6, 0), *((box(place), 0.9, place // 3) for place in range(1, 5)))
    result = score([sample], [found], CLASSES, 0.5)
    assert [alarm.xyxy[0] for alarm in result.false_alarms] == alarms
    assert result.curve.at(0.5)[:2] == pytest.approx((1 / (1 + len(alarms)), 0.5))
    assert result.confusion[-1].sum() == len(alarms)


def test_turned_boxes_are_scored_by_their_own_overlap():
    truth = turned_boxes.around([[50, 50], [150, 50], [250, 50]], (60, 10), [45, 45, 0])
    outlines = [[truth[0]], [truth[1]], None]
    labels = [Label(turned_boxes.bounds(truth[i]), 0, outline=outlines[i]) for i in range(3)]
    # The second crosses its object, and has the same upright box.
    corners = turned_boxes.around([[50, 50], [150, 50], [250, 50]], (60, 10), [225, -45, 1])
    upright = (turned_boxes.bounds(corners), np.array([0.9, 0.8, 0.7]), np.zeros(3, int))
    assert score([Sample("", labels)], [Detections(*upright)], {0: "pen"}, 0.5).ap50 == 1

    result = score([Sample("", labels)], [Detections(*upright, corners=corners)], {0: "pen"}, 0.5)
    assert result.confusion.tolist() == [[2, 1], [1, 0]]
    assert result.misses[0].corners == pytest.approx(truth[1], abs=0.01)
    assert result.false_alarms[0].counterpart.iou == pytest.approx(1 / 11, abs=1e-4)

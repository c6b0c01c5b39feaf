import cv2
import numpy as np
import pytest
from dotboost.geometry import boxes, turned_boxes
from dotboost.geometry.overlaps import overlapping


def scattered(count, side, seed):
    rng = np.random.default_rng(seed)
    centres, extents = rng.uniform(0, side, (count, 2)), rng.uniform(3, 40, (count, 2))
    return turned_boxes.around(centres, extents, rng.uniform(-180, 180, count))


def test_intersections_equal_opencvs_in_either_winding():
    a, b = scattered(40, 40, seed=0), scattered(40, 40, seed=1)
    expected = np.array([[cv2.intersectConvexConvex(one, two)[0] for two in b] for one in a])
    assert (expected > 0).mean() > 0.5
    for first, second in [(a, b), (a[:, ::-1], b), (a, b[:, ::-1])]:
        shared = turned_boxes.intersection(first[:, None], second)
        assert shared == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("degrees", [0, 30, 45, 90, 1e-4])
def test_boxes_with_sides_in_common(degrees):
    box = turned_boxes.around((500, 300), (40, 10), degrees)
    along = box[1] - box[0]
    others = np.array([box, np.roll(box, 1, 0), box + along / 2, box + along, box[[0, 1, 1, 0]]])
    assert turned_boxes.iou(box, others) == pytest.approx([1, 1, 1 / 3, 0, 0], abs=1e-4)
    assert turned_boxes.share_inside(others, box) == pytest.approx([1, 1, 0.5, 0, 0], abs=1e-4)


@pytest.mark.parametrize("degrees", [-89, -30, 0, 20, 45, 75])
def test_the_least_rectangle_around_an_outline(degrees):
    box = turned_boxes.around((9000, 70), (60, 14), degrees)
    found = turned_boxes.enclosing([box[::-1], (box + box[0]) / 2], turned_boxes.bounds(box))
    assert found == pytest.approx(box, abs=0.01)
    assert turned_boxes.angles(found) == pytest.approx(degrees, abs=0.01)
    assert turned_boxes.sides(found) == pytest.approx([60, 14], abs=0.01)
    assert turned_boxes.centres(found) == pytest.approx([9000, 70], abs=0.01)


@pytest.mark.parametrize("outline", [None, [], [np.array([[2, 3], [2, 30]])]])
def test_without_an_outline_of_some_area_it_is_the_upright_box(outline):
    box = np.array([1, 2, 11, 32], np.float32)
    found = turned_boxes.enclosing(outline, box)
    assert turned_boxes.iou(found, boxes.corners(box)) == pytest.approx(1)
    assert turned_boxes.sides(found) == pytest.approx([30, 10])


def test_a_crowd_gives_every_overlapping_pair():
    a, b = scattered(300, 400, seed=0), scattered(300, 400, seed=1)
    pairs, table = overlapping(a, b), np.zeros((300, 300))
    table[pairs.first, pairs.second] = pairs.iou
    np.testing.assert_allclose(table, turned_boxes.iou(a[:, None], b), atol=1e-6)

"""Turned boxes, from training to the outputs."""

from dataclasses import replace

import dotboost
import numpy as np
import pytest
from dotboost import Detector
from drawn import QUICK, background, frames, paste

LOOKS = {"kinds": ("plate",), "sizes": (50, 60), "aspects": (2.5, 2.5)}


@pytest.fixture(scope="module")
def oriented(shared_model):
    data, recipe = frames(8, seed=0, angle=40, **LOOKS), replace(QUICK, oriented=True, copies=40)
    return shared_model("oriented", lambda: Detector.train(data, recipe))


@pytest.mark.parametrize("angle", [-80, -45, 0, 20, 65])
def test_the_angle_and_the_sides_are_the_objects_own(oriented, angle):
    image = background(5)
    paste(image, "plate", (160, 120), (90, 36), angle)
    found = oriented.detect(image)
    assert len(found) == 1
    assert found.angle[0] == pytest.approx(angle, abs=6)
    sides = np.linalg.norm(np.diff(found.corners[0, :3], axis=0), axis=1)
    assert sides == pytest.approx([90, 36], rel=0.15)


def test_slanted_neighbours_whose_upright_boxes_overlap_stay_apart(oriented):
    image = background(6)
    for step in (-1, 0, 1):
        paste(image, "plate", (160 + 30 * step, 120 + 30 * step), (90, 36), 45)
    assert len(oriented.detect(image)) == 3


def test_evaluation_compares_turned_boxes(oriented):
    result = dotboost.evaluate(oriented, frames(8, seed=1, angle=180, **LOOKS))
    assert result.oriented
    assert result.ap50 > 0.9

"""A symmetric part, searched at angles that its own views reach only by whole periods."""

import cv2
import numpy as np
import pytest
from dotboost import Matcher


def triangle(side, centre, degrees):
    """An equilateral triangle, turned counter-clockwise from upright."""
    turns = np.radians(degrees + np.array([90, 210, 330]))
    corners = np.add(centre, 50 * np.column_stack([np.cos(turns), -np.sin(turns)]))
    image = np.full((side, side), 30, np.uint8)
    return cv2.fillPoly(
        image, [np.rint(16 * (corners - 0.5)).astype(np.int32)], 220, cv2.LINE_AA, 4
    )


@pytest.mark.parametrize("degrees", [-125, 10, 115, 170])
def test_a_narrow_range_finds_the_part_in_any_period(degrees):
    matcher = Matcher().add(triangle(120, (60, 70), 0), origin=(60, 70))
    found = matcher.match(triangle(240, (130, 110), degrees), angles=(degrees - 15, degrees + 15))
    assert found.angle == pytest.approx([degrees], abs=1)
    assert found.center[0] == pytest.approx([130, 110], abs=0.5)

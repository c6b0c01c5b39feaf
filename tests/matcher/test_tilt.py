"""Flat parts that lean away from the camera."""

import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest
from dotboost import DotboostError, Matcher
from pasting import filmed

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/leaning_labels.py"))
LABEL, SCENE = EXAMPLE["label"](), filmed(EXAMPLE["scene"]())
TRUTH = [EXAMPLE["homography"](*pose) for pose in EXAMPLE["POSES"]]
CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * LABEL.shape[1::-1]


def mapped(points, homography):
    return cv2.perspectiveTransform(points[None] - 0.5, homography)[0] + 0.5


def test_centre_corners_and_homography_follow_the_lean():
    found = Matcher().add(LABEL, tilt=40).match(SCENE)
    found = found[np.argsort(found.center[:, 0])]
    corners = [mapped(CORNERS, homography) for homography in TRUTH]
    centres, angles, *_ = zip(*EXAMPLE["POSES"], strict=True)
    np.testing.assert_allclose(found.center, np.add(centres, 0.5), atol=0.08)
    np.testing.assert_allclose(found.corners, corners, atol=0.3)
    np.testing.assert_allclose(found.angle, angles, atol=0.3)
    np.testing.assert_allclose(found.scale, 1, atol=0.02)
    grid = np.argwhere(np.ones(LABEL.shape[:2]))[:, ::-1] + 0.5
    for own, homography, matrix in zip(found.corners, found.homography, found.matrix, strict=True):
        np.testing.assert_allclose(mapped(CORNERS, homography), own, atol=1e-3)
        points = np.column_stack([grid - 0.5, np.ones(len(grid))])
        nearest = np.linalg.lstsq(points, mapped(grid, homography) - 0.5)[0]
        np.testing.assert_allclose(points @ matrix.T, points @ nearest, atol=0.3)


def test_without_tilt_the_homography_is_the_matrix():
    found = Matcher().add(LABEL).match(SCENE, max_matches=1)
    np.testing.assert_allclose(found.homography[0], [*found.matrix[0], (0, 0, 1)], atol=1e-6)


@pytest.mark.parametrize("tilt", [-1, 61, np.nan, "steep"])
def test_a_bad_tilt_is_refused(tilt):
    with pytest.raises(DotboostError, match="tilt"):
        Matcher().add(LABEL, tilt=tilt)

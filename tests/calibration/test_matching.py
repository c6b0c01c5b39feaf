import csv
import re
import shlex
from pathlib import Path

import cv2
import dotboost
import numpy as np
import pytest
from cameras import BOX, SIZE, brackets, calibration, camera, example
from click.testing import CliRunner
from dotboost import Calibration, DotboostError
from dotboost.cli import main

# The table's x axis is 4 degrees clockwise from the photo's, and so from the template's.
PLACES = np.array(example.PLACES, float) + np.array([0, 0, 4])


def taught(calibration, **options):
    origin = camera().project(PLACES[0, :2]) - BOX[:2]
    photo = brackets(example.PLACES[:1])
    return dotboost.Matcher().add(photo, origin=origin, box=BOX, calibration=calibration, **options)


@pytest.fixture(scope="module")
def matcher():
    return taught(calibration())


def assert_at(found, places):
    """Returns the matches in the places' order."""
    assert len(found) == len(places)
    distances = np.linalg.norm(found.world_center - places[:, None, :2], axis=2)
    found = found[distances.argmin(axis=1)]
    assert distances.min(axis=1).mean() < 0.05 * calibration().pixel_size
    np.testing.assert_allclose((found.world_angle - places[:, 2] + 180) % 360, 180, atol=0.2)
    return found


def test_parts_all_over_the_frame_are_placed_in_the_world_and_in_the_image(matcher):
    found = assert_at(matcher.match(brackets(), calibration=calibration()), PLACES)
    assert found.confidence.min() > 0.9
    assert "in the world (" in repr(found)
    np.testing.assert_allclose(found.center, camera().project(PLACES[:, :2]), atol=0.1)
    np.testing.assert_allclose(found.xyxy[:, :2], found.corners.min(axis=1), atol=1e-3)
    # In the world, every match is the same rectangle.
    sides = np.linalg.norm(np.diff(calibration().to_world(found.corners), axis=1), axis=2)
    size = np.rint(sides[0, :2] / calibration().pixel_size)
    np.testing.assert_allclose(sides / calibration().pixel_size, [[*size, size[0]]] * 5, atol=0.01)
    corners = np.array([[(0, 0), (1, 0), (1, 1), (0, 1)]]) * size - 0.5
    for homography, matrix, own in zip(found.homography, found.matrix, found.corners, strict=True):
        np.testing.assert_allclose(cv2.perspectiveTransform(corners, homography)[0] + 0.5, own)
        np.testing.assert_allclose(cv2.transform(corners, matrix)[0] + 0.5, own, atol=4)
    assert matcher.match(brackets()).world_center is None


def test_angles_are_counter_clockwise_in_a_robots_turned_axes(matcher):
    # Its x axis points down the table, and its y axis to the right.
    marks = PLACES[1:, :2]
    robot = Calibration.from_points(camera().project(marks), marks[:, ::-1], lens=calibration())
    assert_at(matcher.match(brackets(), calibration=robot), PLACES[:, [1, 0, 2]] + (0, 0, 90))


def test_a_region_is_in_the_scenes_own_pixels(matcher):
    x, y = camera().project(PLACES[2, :2]).astype(int)
    mask = np.zeros(SIZE[::-1], bool)
    mask[y - 8 : y + 8, x - 8 : x + 8] = True
    for region in mask, (x - 8, y - 8, x + 8, y + 8):
        assert_at(matcher.match(brackets(), region=region, calibration=calibration()), PLACES[2:3])
    nothing = matcher.match(brackets(), region=(0, 0, 9, 9), calibration=calibration())
    assert nothing.world_center.shape == (0, 2)


def test_a_mask_is_rectified_with_its_picture():
    whole = brackets(example.PLACES[:1]) > 100
    for mask in whole, whole[BOX[1] : BOX[3], BOX[0] : BOX[2]]:
        masked = taught(calibration(), mask=mask)
        assert_at(masked.match(brackets(), calibration=calibration()), PLACES)


def test_bad_input_is_refused(matcher):
    with pytest.raises(DotboostError, match="for images of 640 x 480 pixels, got 320 x 480"):
        matcher.match(brackets()[:, :320], calibration=calibration())
    with pytest.raises(DotboostError, match="calibration must be a Calibration, got str"):
        matcher.match(brackets(), calibration="camera.dotboost")
    for box in None, (600, 400, 700, 470), (9, 9, 5, 5):
        with pytest.raises(DotboostError, match="box must be"):
            matcher.add(brackets(), box=box, calibration=calibration())
    with pytest.raises(DotboostError, match="mask must have"):
        taught(calibration(), mask=np.ones((3, 3)))


def test_the_guide_runs_as_it_stands(tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs/calibration.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    example.generate(Path("demo"), views=7)
    for line in re.findall(r"^dotboost (.*)", guide, re.MULTILINE):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 0, result.output
    names = {}
    for code in re.findall(r"^```py\n(.*?)^```", guide, re.DOTALL | re.MULTILINE):
        exec(code, names)
    rows = csv.DictReader(Path("found.csv").read_text().splitlines())
    written = [[float(row[f"world_{name}"]) for name in ("x", "y", "angle")] for row in rows]
    found = names["found"]
    np.testing.assert_allclose(written, np.c_[found.world_center, found.world_angle], atol=1e-3)
    np.testing.assert_allclose(sorted(found.world_center[:, 0]), sorted(PLACES[:, 0]), atol=0.2)
    assert names["in_robot"].to_world((404.8, 295.8)) == pytest.approx((580, 150), abs=0.05)

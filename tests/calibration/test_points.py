import numpy as np
import pytest
from cameras import SIZE, calibration, camera
from dotboost import Calibration, DotboostError, DotboostWarning

SQUARE = np.array([(0, 0), (100, 0), (100, 100), (0, 100)], float)
TABLE = np.array([(-60, -40), (220, -40), (210, 150), (-40, 150), (80, 50)], float)


def test_four_points_fit_exactly_however_far_the_origin():
    pixels, world = [(10, 20), (500, 40), (600, 400), (30, 450)], SQUARE + np.array([4e6, -7e6])
    made = Calibration.from_points(pixels, world)
    np.testing.assert_allclose(made.to_world(pixels), world, rtol=0, atol=1e-4)
    assert made.error < 1e-3
    assert made.image_size is None


@pytest.mark.parametrize("axes", [[[1, 0], [0, 1]], [[1, 0], [0, -1]], [[0.6, 0.8], [-0.8, 0.6]]])
def test_a_square_camera_is_rectified_to_the_same_image_in_any_axes(axes):
    image = np.random.default_rng(0).integers(256, size=(90, 131, 3), dtype=np.uint8)
    made = Calibration.from_points(SQUARE, 0.3 * SQUARE @ axes + 7.7)
    np.testing.assert_array_equal(made.rectify(image), image)
    assert made.pixel_size == pytest.approx(0.3)


def test_a_lens_from_a_chessboard_serves_a_robots_points():
    robot = TABLE * (1, -1) + (500, 200)
    made = Calibration.from_points(camera().project(TABLE[:4]), robot[:4], lens=calibration())
    np.testing.assert_allclose(made.to_world(camera().project(TABLE)), robot, atol=0.02)
    assert made.image_size == SIZE


def test_a_wrong_point_is_named():
    grid = np.indices((4, 4)).reshape(2, -1).T * 100.0
    pixels = grid.copy()
    pixels[6] += 9
    with pytest.warns(DotboostWarning, match=r"point at \(100.0, 200.0\)"):
        assert Calibration.from_points(pixels, grid).error > 2


def test_a_horizon_in_the_frame():
    made = Calibration.from_points([(60, 60), (140, 60), (200, 150), (0, 150)], SQUARE, (200, 150))
    assert np.isnan(made.to_world((100, -5))).all()
    assert np.isnan(made.to_pixels((50, 1000))).all()
    assert 10_000 < made.rectify(np.zeros((150, 200), np.uint8)).size < 3_000_000


@pytest.mark.parametrize(
    ("pixels", "world", "options", "words"),
    [
        (SQUARE[:3], SQUARE[:3], {}, "at least 4 points"),
        (SQUARE, TABLE, {}, "pixels has 4 points, and world has 5"),
        (SQUARE, SQUARE[[0, 1, 3, 2]], {}, "same order"),
        (SQUARE[[0, 1, 2, 2]], SQUARE, {}, "pixels needs 4 distinct points"),
        (TABLE, [(0, 0), (1, 1), (2, 2), (3, 3), (0, 5)], {}, "world needs .* in a line"),
        (SQUARE, SQUARE * np.nan, {}, "not finite"),
        (SQUARE, np.ones((4, 3)), {}, "pairs of x and y"),
        (SQUARE, "abc", {}, "pairs of numbers"),
        (SQUARE, SQUARE, {"image_size": (50, 200)}, "within the image"),
        (SQUARE, SQUARE, {"pixel_size": 3}, "pixel_size must be a number from 0.5 to 2"),
        (SQUARE, SQUARE, {"lens": "camera.dotboost"}, "lens must be a Calibration"),
    ],
)
def test_bad_input_is_refused(pixels, world, options, words):
    with pytest.raises(DotboostError, match=words):
        Calibration.from_points(pixels, world, **options)

import pickle

import cv2
import dotboost
import numpy as np
import pytest
from cameras import SIZE, boards, calibration, camera, example, photo
from dotboost import Calibration, DotboostError, DotboostWarning

PIXELS = np.indices(SIZE[::-1]).transpose(1, 2, 0)[::12, ::12, ::-1] + 0.5


def calibrate(images, corners=(9, 6), **options):
    return Calibration.from_chessboard(images, corners, example.SQUARE, **options)


def test_every_pixel_is_placed_on_the_table():
    misses = np.linalg.norm(calibration().to_world(PIXELS) - camera().seen()[::12, ::12], axis=2)
    assert misses.mean() < 0.02 * calibration().pixel_size
    assert misses.max() < 0.1 * calibration().pixel_size
    assert calibration().error < 0.03
    assert calibration().image_size == SIZE


def test_to_pixels_is_the_reverse_and_shapes_are_kept():
    back = calibration().to_pixels(calibration().to_world(PIXELS))
    np.testing.assert_allclose(back, PIXELS, atol=1e-6)
    assert calibration().to_world((3, 4)).shape == (2,)
    assert calibration().to_world([]).shape == (0, 2)
    assert np.isnan(calibration().to_world([(np.nan, 0), (1e6, 1e6)])).all()


def test_it_saves_and_pickles_as_a_model_does(tmp_path):
    calibration().save(tmp_path / "camera.dotboost")
    for copy in (
        dotboost.load(tmp_path / "camera.dotboost"),
        pickle.loads(pickle.dumps(calibration())),
    ):
        assert repr(copy) == repr(calibration())
        np.testing.assert_array_equal(copy.to_world(PIXELS), calibration().to_world(PIXELS))


def test_a_rectified_board_has_square_squares():
    rectified = calibration().rectify(boards()[0])
    _, corners = cv2.findChessboardCornersSB(rectified, (9, 6), flags=cv2.CALIB_CB_ACCURACY)
    for axis in (0, 1):
        sides = np.linalg.norm(np.diff(corners.reshape(6, 9, 2), axis=axis), axis=2)
        np.testing.assert_allclose(sides * calibration().pixel_size, example.SQUARE, atol=0.15)
    colour = calibration().rectify(np.dstack([boards()[0], 255 - boards()[0], boards()[0]]))
    np.testing.assert_array_equal(colour[..., 2], rectified)
    np.testing.assert_allclose(255 - colour[..., 1].astype(int), rectified, atol=1)
    with pytest.raises(DotboostError, match="for images of 640 x 480 pixels, got 640 x 479"):
        calibration().rectify(boards()[0][1:])


def test_height_raises_the_plane_to_the_objects_faces():
    raised = camera().table.copy()
    raised[:, 2] -= 12 * np.cross(*raised[:, :2].T)
    made = calibrate(boards(), height=12, pixel_size=0.5)
    np.testing.assert_allclose(made.to_world(PIXELS), camera().seen(raised)[::12, ::12], atol=0.05)
    assert made.pixel_size == pytest.approx(0.5)


def test_the_origin_stays_at_the_top_left_in_colour_16_bits_and_upside_down():
    turned = [np.dstack([image[::-1, ::-1]] * 3).astype(np.uint16) * 16 for image in boards()]
    world = calibrate(turned).to_world(SIZE - camera().project([(160, 100), (0, 100)]))
    np.testing.assert_allclose(world, [(0, 0), (160, 0)], atol=0.02)


def test_photos_without_a_board_or_with_a_bent_one_are_left_out_by_name():
    y, x = np.indices(SIZE[::-1], np.float32)
    bent = cv2.remap(boards()[0], x + 2 * np.sin(y / 25), y, cv2.INTER_LINEAR)
    with pytest.warns(DotboostWarning) as caught:
        made = calibrate([*boards(), np.zeros_like(bent), bent])
    assert "found in images[7]" in str(caught[0].message)
    assert "images[8] is" in str(caught[1].message)
    np.testing.assert_allclose(made.to_world(PIXELS), calibration().to_world(PIXELS), atol=0.02)
    with pytest.raises(DotboostError, match="gives the plane"):
        calibrate([bent, *boards()])


def test_boards_that_stay_in_the_middle_get_a_warning():
    tilts = [example.rotation((np.cos(turn), np.sin(turn), 0), 20) for turn in range(5)]
    with pytest.warns(DotboostWarning, match="the boards reach only"):
        calibrate([photo(camera().board(camera().pose(tilt, (0, 0, 1)))) for tilt in tilts])


@pytest.mark.parametrize("lean", [0, 20])
def test_parallel_boards_are_too_similar(lean):
    turn = example.rotation((1, 0, 0), lean)
    places = [(0, 0, 1), (0.15, 0.1, 1), (-0.15, 0.1, 1.1), (0.15, -0.1, 1), (-0.15, -0.1, 1.2)]
    with pytest.raises(DotboostError, match="too similar"):
        calibrate([photo(camera().board(camera().pose(turn, place))) for place in places])


@pytest.mark.parametrize(
    ("choose", "options", "words"),
    [
        (lambda all: all[:3], {}, "too few views"),
        (lambda all: [], {}, "too few views"),
        (lambda all: [all[0]] * 5, {}, "too similar"),
        (lambda all: [all[0], all[1][:400]], {}, r"images\[1\] has the size \(640, 400\)"),
        (lambda all: [all[0][:1, :1]], {}, "no chessboard"),
        (lambda all: all, {"corners": (10, 7)}, "10 x 7 inner corners was found in images"),
        (lambda all: all, {"corners": (9.5, 6)}, "whole numbers"),
        (lambda all: all, {"corners": 9}, "corners must be"),
        (lambda all: all[:5], {"height": 500}, "height must be below"),
        (lambda all: 7, {}, "images must be a list"),
    ],
)
def test_bad_input_is_refused(choose, options, words):
    with pytest.raises(DotboostError, match=words):
        calibrate(choose(boards()), **options)

import cv2
import dotboost
import numpy as np
import pytest
from cameras import boards, calibration
from click.testing import CliRunner
from dotboost.cli import main

ROWS = [
    "\ufeffMarks on the table",
    "World X (mm); world_y;x;y",
    "0;0;10;10",
    "50,5;0;111;10",
    "",
    "50,5;40;111;90",
]
POINTS = "\r\n".join([*ROWS, "0;40;10;90"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "boards").mkdir()
    for name, image in zip("zabcdef", boards(), strict=True):
        cv2.imwrite(f"boards/{name}.bmp", image)
    (tmp_path / "points.csv").write_text(POINTS, "utf-8")
    (tmp_path / "short.csv").write_text("x,y,world_x,world_y\n1,2,3,4\n1,2,3\n")
    (tmp_path / "untitled.csv").write_text("1,2,3,4\n")
    cv2.imwrite("old.png", boards()[0][:9, :9])
    calibration().save("camera.dotboost")


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_the_first_photo_gives_the_plane():
    printed = run("calibrate boards/z.bmp boards --square 20 --draw grid.png")
    assert "z.bmp" in printed
    assert f"RMS error: {calibration().error:.3f} px" in printed
    assert dotboost.load("calibration.dotboost").to_bytes() == calibration().to_bytes()
    # The x axis is drawn in red along the board's first row of corners.
    x, y = calibration().to_pixels((30, 0)).astype(int)
    assert cv2.imread("grid.png")[y, x].tolist() == [60, 60, 255]


def test_points_from_a_spreadsheet():
    run("calibrate boards/z.bmp --points points.csv -o plane.dotboost")
    made = dotboost.load("plane.dotboost")
    np.testing.assert_allclose(made.to_world((60, 50)), (25, 20), atol=1e-4)
    assert made.image_size == (640, 480)
    assert "pixel_size  0.5" in run("inspect plane.dotboost")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("calibrate boards", "--square"),
        ("calibrate missing.png --square 1", "missing.png"),
        ("calibrate boards --square 0", "square must be"),
        ("calibrate boards --square 1 --lens camera.dotboost", "--lens needs --points"),
        ("calibrate boards --points points.csv", "one photo"),
        ("calibrate old.png --points points.csv --square 1", "does not go with"),
        ("calibrate old.png --points short.csv", "short.csv, row 3"),
        ("calibrate old.png --points camera.dotboost", "not UTF-8"),
        ("calibrate old.png --points untitled.csv", "must be CSV with the columns"),
        ("calibrate old.png --points points.csv --lens camera.dotboost", "lens is for images"),
        ("calibrate boards --square 1 -o boards/a.bmp", "will not replace"),
        ("calibrate boards --square 1 --draw old.png", "--overwrite"),
        ("calibrate old.png --square 1 --draw old.png --overwrite", "input"),
        ("detect camera.dotboost old.png", "holds a Calibration"),
    ],
)
def test_bad_input_is_refused(line, words):
    assert words in run(line, status=1)

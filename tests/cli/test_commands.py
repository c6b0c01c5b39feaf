import json
import subprocess
import sys

import cv2
import pytest
from click.testing import CliRunner
from dotboost.cli import main
from drawn import frames, write_coco


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def folder(tmp_path, monkeypatch, detector):
    monkeypatch.chdir(tmp_path)
    write_coco(frames(3, seed=1), tmp_path, "test.json")
    detector.save("badge.dotboost")
    return tmp_path


def test_train_then_evaluate(folder):
    write_coco(frames(6, seed=0), folder, "train.json")
    assert "held-out" in run("train", ".", "--split", "train", "--effort", 0.25).stdout
    assert json.loads(run("evaluate", "model.dotboost", "test.json", "--json").stdout)["ap50"] > 0.9
    assert run("evaluate", "model.dotboost", "test.json").stdout.splitlines()[1].split()[:2] == [
        "badge",
        "6",
    ]


def test_detect_passes_over_a_bad_file_and_never_draws_over_an_input(folder):
    (folder / "images/test-0.jpg").write_text("not a picture")
    result = run("detect", "badge.dotboost", "images", "--draw", "images")
    assert result.exit_code == 1
    assert "test-0.jpg" in result.stderr
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [[one["class"] for one in line["detections"]] for line in lines] == [["badge"] * 2] * 3
    assert (folder / "images/test-0.jpg").read_text() == "not a picture"
    assert len(list(folder.glob("images/*.jpg"))) == 4


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train absent.json", "absent.json"),
        ("train test.json --class bolt", "the classes are badge"),
        ("train test.json -o test.json", "will not replace test.json"),
        ("train test.json -o nowhere/x.dotboost", "no folder nowhere"),
        ("detect test.json images", "not a dotboost model"),
        ("detect badge.dotboost images --threshold 7", "threshold"),
        ("evaluate badge.dotboost badge.dotboost", "badge.dotboost"),
    ],
)
def test_bad_input_is_one_line(folder, command, cause):
    result = run(*command.split())
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr


def test_the_demo(folder):
    output = run("demo").stdout
    assert "generated" in output
    assert float(output.split("AP50 ")[1].split("%")[0]) > 95
    assert cv2.imread("dotboost-demo.png").shape == (960, 1280, 3)


def test_detection_imports_no_training_library(folder):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "dotboost",
        "detect",
        "badge.dotboost",
        "images",
    ]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "safetensors" in imports
    assert not any(name in imports for name in ("sklearn", "liblinear", "scipy", "rich"))

import csv
import json
import os
import signal
import time
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from dotboost import Dataset
from dotboost.geometry import boxes
from dotboost.io.video import read_video
from drawn import frames
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from running import renamed, started

TRUTH = np.vstack([sample.xyxy for sample in frames(3, seed=1)])


def test_a_bad_file_is_reported_and_the_run_goes_on(run):
    Path("images/test-0.jpg").write_text("not a picture")
    result = run("detect badge.dotboost images --draw drawn")
    assert (result.exit_code, "test-0.jpg" in result.stderr) == (1, True)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [[one["class"] for one in line["detections"]] for line in lines] == [["badge"] * 2] * 3
    assert len(list(Path("drawn").iterdir())) == 3


@pytest.mark.parametrize("output", ["found.csv", "labels --format yolo"])
def test_results_load_again_as_labels(run, output):
    assert run(f"detect badge.dotboost images -o {output}").stdout == ""
    data = Dataset.load(output.split()[0])
    assert data.class_names == ["badge"]
    assert (boxes.nearest(TRUTH, np.vstack([sample.xyxy for sample in data]))[0] > 0.8).all()


def test_coco_results_are_scored_by_pycocotools(run):
    run("detect badge.dotboost images -o found.json --ids test.json")
    truth = COCO("test.json")
    oracle = COCOeval(truth, truth.loadRes("found.json"), "bbox")
    oracle.evaluate()
    oracle.accumulate()
    assert oracle.eval["precision"][0, :, 0, 0, -1].min() == pytest.approx(1)


def test_counts_include_zeros_and_names_stay_text(run, two_classes):
    renamed(two_classes, "=1+1", 'a,"b"').save("two.dotboost")
    cv2.imwrite("@blank.png", np.zeros((90, 90), np.uint8))
    cv2.imwrite("both.png", frames(1, seed=3, kinds=("left", "right"))[0].image())
    assert list(
        csv.reader(run("detect two.dotboost *.png --format counts").stdout.splitlines())
    ) == [
        ["image", "frame", "count", "'=1+1", 'a,"b"'],
        ["'@blank.png", "", "0", "0", "0"],
        ["both.png", "", "2", "1", "1"],
    ]


def test_a_video_is_drawn_as_a_video(run):
    video = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 12, (320, 240))
    for sample in frames(3, seed=1):
        video.write(sample.image())
    video.release()
    lines = run("detect badge.dotboost clip.avi --draw drawn").stdout.splitlines()
    assert [json.loads(line)["frame"] for line in lines] == [0, 1, 2]
    drawn = cv2.VideoCapture("drawn/clip.mp4")
    assert (drawn.get(cv2.CAP_PROP_FRAME_COUNT), drawn.get(cv2.CAP_PROP_FPS)) == (3, 12)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_with_nothing_lost_or_doubled(run, stop):
    Path("many").mkdir()
    for index in range(600):
        Path(f"many/{index}.png").hardlink_to(f"images/test-{index % 3}.png")
    command, journal = "detect badge.dotboost many -o found.csv", Path("found.csv.partial")
    with started(command) as process:
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > 10_000):
            time.sleep(0.002)
        process.send_signal(stop)
        process.wait(10)
    with journal.open("ab") as file:
        file.write(b'{"image": "many/599.png", "detections": []}\n["many/59')
    assert "other options" in run(f"{command} --threshold 0.1").stderr
    assert "Resuming after" in run(command).stderr
    assert Path("found.csv").read_text() == run("detect badge.dotboost many --format csv").stdout
    assert not journal.exists()


def test_a_resumed_run_still_reports_a_video_that_was_cut_short(run, monkeypatch):
    video = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 12, (320, 240))
    for sample in [*frames(3, seed=1)] * 5:
        video.write(sample.image())
    video.release()
    Path("clip.avi").write_bytes(Path("clip.avi").read_bytes()[:100_000])
    command = "detect badge.dotboost clip.avi -o found.csv"
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", Mock(side_effect=OSError(28, "No space left on device")))
        assert "past frame" in run(command).stderr
    result = run(command)
    assert (result.exit_code, "only a part of clip.avi" in result.stderr) == (1, True)
    assert "clip.avi,0," in Path("found.csv").read_text()


def test_a_broken_run_keeps_a_cameras_frames_and_draws_on(run, monkeypatch):
    image = frames(1, seed=1)[0].image()
    command = "detect badge.dotboost . 0 -o found.jsonl --draw drawn --threads 1"
    for ending in (MemoryError, KeyboardInterrupt):
        camera = Mock(**{"read.side_effect": [(True, image)] * 2 + [ending]})
        monkeypatch.setattr(cv2, "VideoCapture", lambda source, camera=camera: camera)
        assert run(command).exit_code == (ending is MemoryError)
    for name in ("camera-0", "camera-0@000002"):
        assert len(list(read_video(Path(f"drawn/{name}.mp4")))) == 2
    lines = [json.loads(line) for line in Path("found.jsonl").read_text().splitlines()]
    assert [line.get("frame") for line in lines] == [None] * 3 + [0, 1, 2, 3]


def test_images_of_one_name_get_coco_ids_of_their_own(run):
    Path("more").mkdir()
    Path("more/test-0.png").hardlink_to("images/test-0.png")
    found = json.loads(run("detect badge.dotboost */test-0.png --format coco").stdout)
    assert len({entry["image_id"] for entry in found}) == 2

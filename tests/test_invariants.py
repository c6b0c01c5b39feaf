"""Properties that users rely on, whatever the model."""

import signal
import subprocess
import time

import numpy as np
import pytest
from dotboost import Detector, DotboostError, _core
from dotboost.dot.cascade import NO_REJECTION
from dotboost.geometry import boxes
from drawn import assert_finds, frames, write_coco
from hypothesis import given, settings
from hypothesis import strategies as st
from running import started

IMAGE = frames(1, seed=7)[0].image()


@pytest.fixture(params=["detect", "match"], scope="module")
def find(request, detector, badge_matcher):
    return detector.detect if request.param == "detect" else badge_matcher.match


@settings(max_examples=15)
@given(st.integers(0, 70), st.integers(0, 70), st.booleans())
def test_results_move_with_the_scene(find, left, top, mirror):
    moved = np.pad(IMAGE, ((top, 5), (left, 9), (0, 0)), "edge")
    expected = find(IMAGE).xyxy + np.array([left, top, left, top])
    if mirror:
        moved, expected = moved[:, ::-1], boxes.mirrored(expected, moved.shape[1])
    assert len(expected) == 2
    assert_finds(find(moved), expected, overlap=0.9)


def test_the_cascade_agrees_with_the_full_sum_on_its_survivors(detector):
    record = detector._native.record() | {"stages": [], "overlap": {"iou": 1, "containment": 2}}
    del record["cascades"][1:]

    def windows():
        found = Detector.from_core(_core.Detector(record)).detect(IMAGE, threshold=0)
        return set(map(tuple, np.column_stack([found.xyxy, found.confidence]).tolist()))

    survivors = windows()
    record["cascades"][0]["rejection_thresholds"][:-1] = NO_REJECTION
    full = windows()
    assert survivors <= full
    assert len(survivors) > 0.3 * len(full) > 0


def test_an_image_past_the_limit_is_refused_before_it_is_read(detector, tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 40000 40000 255 ")
    for image in (tmp_path / "huge.pgm", np.broadcast_to(np.float32(0), (40_000, 40_000))):
        with pytest.raises(DotboostError, match="limit of 1,073,741,824 pixels"):
            detector.detect(image)


@pytest.mark.parametrize("options", ["--effort 100", "--prior --paper"])
def test_an_interrupt_stops_training(tmp_path, options):
    write_coco(frames(3, seed=0), tmp_path)
    with started(f"train . {options}", cwd=tmp_path, stderr=subprocess.PIPE) as process:
        time.sleep(3)
        process.send_signal(signal.SIGINT)
        assert b"Aborted" in process.communicate(timeout=4)[1]
    assert not list(tmp_path.glob("*.dotboost"))

"""Nothing is lost and nothing leaks: locks, resuming, full disks, links and the terminal."""

import json
import os
import pty
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import click
import cv2
import numpy as np
import pytest
from dotboost import Detector
from dotboost.cli.messages import with_flags
from drawn import frames
from running import renamed, started
from videos import http_camera, http_file, serving, write_video

IMAGES = [sample.image() for sample in frames(3, seed=1)]
HOSTILE = "a\x1b]0;title\x07\x1bc\r\x9b\u202e"


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def fail_at_the_end(run, monkeypatch, command):
    """Leaves the journal of a run that searched everything."""
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", Mock(side_effect=OSError(28, "No space left on device")))
        assert "No space left" in run(command).stderr


def test_a_stream_runs_alone_until_ctrl_c_and_keeps_its_password(run):
    def images():
        while True:
            time.sleep(0.005)
            yield IMAGES[0]

    journal = Path("found.jsonl.partial")
    with serving(http_camera(images)) as host:
        command = f"detect badge.dotboost http://me:hunter2@{host}/ -o found.jsonl --draw drawn"
        with started(command) as process:
            while process.poll() is None and not (
                journal.exists() and journal.stat().st_size > 2000
            ):
                time.sleep(0.01)
            for second in (
                "-o found.jsonl",
                "-o ./found.jsonl --overwrite",
                "--draw drawn --overwrite",
            ):
                assert (
                    "another run is writing" in run(f"detect badge.dotboost images {second}").stderr
                )
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 0
    found = lines("found.jsonl")
    assert [(r["image"], r["frame"], len(r["detections"])) for r in found] == [
        (f"http://{host}/", frame, 2) for frame in range(max(3, len(found)))
    ]
    assert (np.diff([record["time"] for record in found]) >= 0).all()
    (video,) = Path("drawn").iterdir()
    assert "hunter" not in video.name
    assert cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT) >= len(found)
    assert not list(Path().glob(".*"))


def test_resuming_searches_again_only_what_changed(run, monkeypatch):
    command, changed = "detect badge.dotboost images -o found.jsonl", Path("images/test-1.png")
    fail_at_the_end(run, monkeypatch, command)
    # The same size and date, as a copy that keeps dates may leave.
    before = changed.stat()
    changed.write_bytes(cv2.imencode(".png", 0 * IMAGES[0])[1].tobytes().ljust(before.st_size))
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    Path("images/test-2.png").write_text("no longer a picture")
    assert "Resuming after 1 files" in run(command).stderr
    assert [(r["image"], len(r["detections"])) for r in lines("found.jsonl")] == [
        ("images/test-0.png", 2),
        ("images/test-1.png", 0),
    ]


def test_a_download_that_broke_starts_again(run, monkeypatch):
    content = write_video("clip.mkv", "mjpeg", range(9), IMAGES * 3)
    content = Path(content).read_bytes()
    answers = [http_file(content, len(content) // 2)]
    with serving(lambda *request: answers[-1](*request)) as host:
        command = f"detect badge.dotboost http://{host}/clip.mkv -o found.jsonl"
        fail_at_the_end(run, monkeypatch, command)
        answers.append(http_file(content))
        assert run(command).exit_code == 0
    assert [record["frame"] for record in lines("found.jsonl")] == list(range(9))


@pytest.mark.parametrize("output", ["--draw drawn", "-o drawn.csv"])
@pytest.mark.parametrize("room", [0.1, 0.999])
def test_a_full_disk_is_one_line_and_leaves_no_broken_file(run, output, room):
    write_video("clip.mkv", "mjpeg", range(30), IMAGES * 10)
    command = f"detect badge.dotboost clip.mkv {output}"
    run(command)
    (whole,) = [*Path().glob("drawn/*"), *Path().glob("drawn.*")]
    limit, limits = int(room * whole.stat().st_size), resource.getrlimit(resource.RLIMIT_FSIZE)
    whole.unlink()
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limits[1]))
    try:
        result = run(command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "cannot write" in result.stderr and "File too large" in result.stderr
    assert not whole.exists() and not list(Path().rglob(".*"))
    assert run(command).exit_code == 0


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
@pytest.mark.parametrize(
    ("kept", "output"),
    [
        ("out/photo.jpg", "--draw out"),
        ("out/photo.txt", "--format yolo -o out"),
        ("out/found.csv", "-o out/found.csv"),
        ("out/found.csv.partial", "-o out/found.csv"),
    ],
)
def test_no_output_replaces_an_input_through_a_link(run, link, kept, output):
    Path("out").mkdir()
    content = Path("images/test-0.png").rename(kept).read_bytes()
    getattr(Path("photo.jpg"), link)(kept)
    result = run(f"detect badge.dotboost photo.jpg {output} --overwrite")
    assert (result.exit_code, "it is the input photo.jpg" in result.stderr) == (1, True)
    assert Path(kept).read_bytes() == content


def test_a_picture_too_large_for_memory_is_reported_and_the_run_goes_on(run, monkeypatch):
    detect = Detector.detect
    cv2.imwrite("images/large.png", np.tile(IMAGES[0], (2, 1, 1)))

    def fail_if_large(self, pixels, **options):
        return np.empty(1 << 50) if len(pixels) > 300 else detect(self, pixels, **options)

    monkeypatch.setattr(Detector, "detect", fail_if_large)
    result = run("detect badge.dotboost images")
    assert result.stderr == "Error: images/large.png: there is not enough memory for it\n"
    assert len(result.stdout.splitlines()) == 3


@pytest.mark.parametrize(
    "command", ["detect named.dotboost images", "inspect named.dotboost", "demo 'NAME'"]
)
def test_names_cannot_control_the_terminal(run, detector, command):
    renamed(detector, HOSTILE).save("named.dotboost")
    Path(f"images/{HOSTILE}.png").write_text("not a picture")
    output = run(command.replace("NAME", HOSTILE)).output
    assert r"a\x1b]0;title\x07\x1bc\r\x9b\u202e" in output
    assert not set(output) & set("\x1b\x07\r\x9b\u202e")


def test_a_table_is_exact_in_a_pipe_and_escaped_on_a_terminal(run):
    Path("images/test-0.png").rename(f"images/{HOSTILE}.png")
    Path(f"images/{HOSTILE}.jpg").write_text("not a picture")
    command = "detect badge.dotboost images --format counts"
    assert HOSTILE.encode() in run(command).stdout_bytes
    # The second has progress bars, which use escape sequences of their own.
    for arguments, count in [(command, 2), (f"{command} -o found.csv", 1)]:
        screen, terminal = pty.openpty()
        whole = [sys.executable, "-m", "dotboost", *arguments.split()]
        subprocess.run(
            whole, stdout=terminal, stderr=terminal, env={**os.environ, "COLUMNS": "200"}
        )
        shown = os.read(screen, 1 << 16)
        os.close(screen), os.close(terminal)
        assert (shown.count(rb"\x1b]0;title\x07"), b"\x07" in shown) == (count, False)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("threshold must be from 0 to 1", "--threshold must be from 0 to 1"),
        ("a.png: raise min_size.", "a.png: raise --min-size."),
        ("pass `threshold`, or classes=('a', 'b')", "pass --threshold, or --class a b"),
        ("try polarity=False or Recipe(oriented=True).", "try --no-polarity or --oriented."),
        ("choose with classes=.", "choose with --class."),
        ("the threshold must rise, in min_size/min_size.png or 'min_size'", None),
        ("other_name must be 1", None),
    ],
)
def test_messages_name_flags(message, shown):
    flags = [["--threshold"], ["--min-size"], ["--class", "classes"], ["--polarity/--no-polarity"]]
    options = [*map(click.Option, flags), click.Option(["--oriented"], is_flag=True)]
    assert with_flags(message, click.Command("any", params=options)) == (shown or message)


def test_a_commands_error_names_its_flag(run):
    assert run("detect badge.dotboost images --min-size 0").stderr.startswith("Error: --min-size ")

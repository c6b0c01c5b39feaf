import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from videos import write_video

ROOT = Path(__file__).parents[1]
WHEEL = os.path.abspath(os.environ.get("DOTBOOST_WHEEL", ""))
pytestmark = pytest.mark.skipif(not WHEEL.endswith(".whl"), reason="DOTBOOST_WHEEL names no wheel")


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_works_outside_the_checkout(tmp_path):
    run("uv", "venv", cwd=tmp_path)
    run("uv", "pip", "install", "--python", ".venv", WHEEL, cwd=tmp_path)
    assert "AP50" in run(".venv/bin/dotboost", "demo", cwd=tmp_path)
    # No extra is needed for video.
    write_video(tmp_path / "clip.mp4", ticks=range(3))
    matcher = ROOT / "tests/saved/matcher-1.dotboost"
    assert run(".venv/bin/dotboost", "match", matcher, "clip.mp4", cwd=tmp_path).count("time") == 3


def test_the_wheel_holds_the_labelling_page():
    static = (ROOT / "python/dotboost/labelling/web/static").iterdir()
    names = {path.relative_to(ROOT / "python").as_posix() for path in static}
    with zipfile.ZipFile(WHEEL) as wheel:
        assert names and names <= set(wheel.namelist())


def test_the_documented_install_for_detection_only(tmp_path):
    run("uv", "venv", cwd=tmp_path)
    for line in re.findall(
        r"^pip install (.*)", (ROOT / "docs/deploying.md").read_text("utf-8"), re.MULTILINE
    ):
        arguments = [WHEEL if word.endswith(".whl") else word for word in line.split()]
        run("uv", "pip", "install", "--python", ".venv", *arguments, cwd=tmp_path)
    saved = ROOT / "tests/saved"
    for command, kind in [("detect", "detector"), ("match", "matcher"), ("propose", "prior")]:
        assert "xyxy" in run(
            ".venv/bin/dotboost",
            command,
            saved / f"{kind}-1.dotboost",
            saved / "scene.png",
            cwd=tmp_path,
        )

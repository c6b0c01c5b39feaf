import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(
    not os.environ.get("DOTBOOST_TEST_PACKAGING"), reason="set DOTBOOST_TEST_PACKAGING to build"
)


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """`uv build` makes the sdist, and the wheel from that."""
    folder = tmp_path_factory.mktemp("dist")
    run("uv", "build", "--out-dir", folder, cwd=ROOT)
    (built,) = folder.glob("*abi3*.whl")
    return built


def test_the_wheel_works_outside_the_checkout(wheel, tmp_path):
    run("uv", "venv", cwd=tmp_path)
    run("uv", "pip", "install", "--python", ".venv", wheel, cwd=tmp_path)
    assert "AP50" in run(".venv/bin/dotboost", "demo", cwd=tmp_path)


def test_the_documented_install_for_detection_only(wheel, tmp_path):
    run("uv", "venv", cwd=tmp_path)
    for line in re.findall(
        r"^pip install (.*)", (ROOT / "docs/deploying.md").read_text(), re.MULTILINE
    ):
        arguments = [wheel if word.endswith(".whl") else word for word in line.split()]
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

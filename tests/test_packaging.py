import os
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    not os.environ.get("DOTBOOST_TEST_PACKAGING"), reason="set DOTBOOST_TEST_PACKAGING to build"
)


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_wheel_built_from_the_sdist_works_outside_the_checkout(tmp_path):
    run("uv", "build", "--out-dir", tmp_path, cwd=Path(__file__).parents[1])
    (wheel,) = tmp_path.glob("*abi3*.whl")
    command = ["uv", "run", "--no-project", "--isolated", "--with", wheel, "dotboost", "demo"]
    assert "AP50" in run(*command, cwd=tmp_path)
    assert (tmp_path / "dotboost-demo.png").exists()

import subprocess
from pathlib import Path


def test_the_kernels_agree_with_their_naive_twins():
    command = ["cargo", "test", "--package", "dotboost", "--features", "train"]
    run = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr

import shlex

import pytest
from click.testing import CliRunner
from dotboost.cli import main
from drawn import frames, write_coco


@pytest.fixture
def run(tmp_path, monkeypatch, detector):
    """Runs a command in a folder that holds badge.dotboost, test.json and its images."""
    monkeypatch.chdir(tmp_path)
    write_coco(frames(3, seed=1), tmp_path, "test.json")
    detector.save("badge.dotboost")
    return lambda command: CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)

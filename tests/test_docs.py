"""The docs' Python and `dotboost` commands run as they stand, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import cv2
import dotboost
import numpy as np
import pytest
from click.testing import CliRunner
from dotboost.cli import main
from drawn import frames, write_coco

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, one_fold, small_trees):
    monkeypatch.chdir(tmp_path)
    write_coco(frames(4, seed=0), Path("my-labels"), "train.json")
    write_coco(frames(2, seed=1), Path("my-labels"), "test.json")
    (sample,) = frames(1, seed=2)
    x0, y0, x1, y1 = sample.xyxy[0].astype(int)
    Path("photos").mkdir()
    for name, image in [
        ("photo.jpg", np.s_[:]),
        ("photos/1.jpg", np.s_[:]),
        ("template.png", np.s_[y0:y1, x0:x1]),
    ]:
        cv2.imwrite(name, sample.image()[image])
    # Shorter training, through the same calls.
    for name, value in {"effort": 0.05, "copies": 5, "rounds": (8, 16)}.items():
        monkeypatch.setitem(dotboost.Recipe.__init__.__kwdefaults__, name, value)
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^dotboost (.*)", code, re.MULTILINE):
            result = CliRunner().invoke(
                main, shlex.split(line, comments=True), catch_exceptions=False
            )
            assert result.exit_code == 0, result.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
        if anchor:
            assert (
                f"# {anchor.replace('-', ' ')}\n"
                in (page.parent / target).read_text("utf-8").lower()
            )

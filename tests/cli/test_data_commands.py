"""What `train` and `inspect` say that they took, and what they will not replace."""

import json
import shlex
from pathlib import Path

import dotboost
import pytest
from click.testing import CliRunner
from dotboost.cli import main
from drawn import frames, write_coco
from exports import lay_out


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command beside "parts", a YOLO set whose splits are called day and night."""
    monkeypatch.chdir(tmp_path)
    images = ("day/a", "day/b", "night/a")
    paths = " ".join(f"images/{name}.png labels/{name}.txt" for name in images)
    manifest = "names: [nut]\ntrain: images/day\nval: images/night"
    lay_out(Path("parts"), paths, {"data.yaml": manifest})
    return lambda command: CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)


def test_inspect_says_what_it_took_and_what_it_passed_over(run):
    lay_out(Path("parts"), "labels/day/c.txt labels/day/d.txt", {"images/day/d.png": "cut short"})
    lines = run("inspect parts").stdout.replace("\\", "/").splitlines()
    assert lines[0].startswith("Labels: parts/labels/day/a.txt, parts/labels/day/b.txt")
    assert lines[0].endswith("(yolo), with parts/data.yaml.")
    assert lines[1:3] == ["Split: train. The set also has valid (1).", "Classes: nut (2)."]
    problems = "\n".join(line for line in lines if line.startswith("Problem"))
    assert ("labels/day/c.txt" in problems, "images/day/d.png" in problems) == (True, True)


@pytest.mark.parametrize("files", [{}, {"data.yaml": "names: [nut]\ntrain: ."}])
def test_the_contact_sheet_does_not_become_a_background(run, monkeypatch, files):
    monkeypatch.chdir(lay_out(Path("flat"), "a.png a.txt", files))
    assert [run("inspect .").exit_code for _ in range(2)] == [0, 0]
    assert len(dotboost.Dataset.load(".")) == 1


def test_train_replaces_no_model_that_it_was_not_given_by_name(run):
    Path("model.dotboost").write_text("a week's work")
    result = run("train parts")
    assert (result.exit_code, "pass -o model.dotboost" in result.stderr) == (1, True)
    assert Path("model.dotboost").read_text() == "a week's work"


@pytest.mark.parametrize(
    ("command", "link", "target"),
    [
        ("train parts -o", "x.dotboost", "parts/data.yaml"),
        ("train parts -o", "x.dotboost", "parts/labels/night/a.txt"),
        ("train parts --backgrounds empty -o", "x.dotboost", "empty/a.png"),
        ("inspect parts --overwrite -o", "x.png", "parts/images/night/a.png"),
        ("inspect parts --overwrite -o", "x.png", "parts/labels/day/a.txt"),
    ],
)
def test_no_output_replaces_an_input_through_a_link(run, command, link, target):
    lay_out(Path("empty"), "a.png")
    Path(target).rename(link)
    Path(target).symlink_to(Path(link).absolute())
    before = Path(link).read_bytes()
    assert f"will not replace {link}: it is the input" in run(f"{command} {link}").stderr
    assert Path(target).read_bytes() == before


def test_a_model_keeps_only_the_fields_that_were_named(run):
    labels = write_coco(frames(1, seed=0), Path("badges"))
    document = json.loads(labels.read_text())
    for annotation in document["annotations"]:
        annotation |= {"grade": "B", "created_by": "someone@example.com"}
    labels.write_text(json.dumps(document))
    assert "Classes: badge (2)." in run("train badges --effort 0.1 --metadata grade").stdout
    assert b"someone@" not in Path("model.dotboost").read_bytes()
    detector, image = dotboost.load("model.dotboost"), "badges/images/labels-0.png"
    assert detector.transfer(image, detector.detect(image)).metadata[0] == {"grade": "B"}

"""Which images `evaluate` scores, and what the command and the report say of them."""

import json
import shlex
from html.parser import HTMLParser
from pathlib import Path

import dotboost
import pytest
from click.testing import CliRunner
from dotboost import Dataset, DotboostError, DotboostWarning
from dotboost.cli import main
from drawn import frames, roads, write_coco


@pytest.fixture
def run(tmp_path, monkeypatch, detector):
    monkeypatch.chdir(tmp_path)
    detector.save("model.dotboost")
    return lambda command: CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)


def page_texts(path="report.html"):
    texts, page = [], HTMLParser()
    page.handle_data = texts.append
    page.feed(Path(path).read_text("utf-8").split("</h1>")[1])
    return [text for text in texts if text.strip()]


def without_one_label(data):
    labelled = [sample.xyxy[: 2 - (index == 1)] for index, sample in enumerate(data)]
    names = [["badge"] * len(xyxy) for xyxy in labelled]
    return Dataset.from_arrays([sample.image() for sample in data], labelled, names)


def test_training_images_are_left_out_and_counted(detector):
    seen, new = without_one_label(frames(3, seed=0)), frames(2, seed=1)
    result, alone = dotboost.evaluate(detector, seen + new), dotboost.evaluate(detector, new)
    assert (result.seen, result.training_fit, alone.seen) == (3, False, 0)
    assert result.figures() == {**alone.figures(), "seen": 3}
    assert "without 3 training images" in repr(result)
    assert result.seen_false_alarms[0].sample.name == "images[1]"
    assert result.seen_false_alarms[0].confidence > 0.5


def test_a_prior_leaves_out_its_training_images_too(prior):
    result = dotboost.evaluate(prior, roads(2, seed=0) + roads(1, seed=5))
    assert (result.seen, result.images, result.overlaps.shape[1]) == (2, 1, 2)


def test_new_images_without_objects_do_not_make_a_test(detector):
    empty = Dataset.from_arrays([frames(1, seed=1)[0].image()[:40]], [[]])
    result = dotboost.evaluate(detector, frames(2, seed=0) + empty)
    assert (result.seen, result.training_fit, result.curve.images) == (2, True, 3)


def test_on_training_images_alone_the_estimate_leads(run, detector):
    write_coco(without_one_label(frames(3, seed=0)), Path(), "train.json")
    write_coco(frames(2, seed=1), Path(), "test.json")
    printed = run("evaluate model.dotboost . --split train --report").stdout.splitlines()
    assert printed[0].startswith("Held-out estimate")
    assert (
        f"to {detector.estimate.ap50_range[1]:.0%}), AP75 {detector.estimate.ap75:.1%}"
        in printed[0]
    )
    assert "fit to the training images" in printed[1]
    texts = page_texts()
    assert texts[:3] == [*printed[:2], "Fit to the training images"]
    strongest = texts[texts.index("Strongest false alarms") + 2 :]
    assert (strongest[1], strongest[2].split()[0]) == ("on no label", "train-1.png")

    figures = json.loads(run("evaluate model.dotboost train.json --json").stdout)
    assert list(figures)[:3] == ["estimate", "training_fit", "seen"]
    assert (figures["training_fit"], figures["seen"]) == (True, 3)
    assert run("evaluate model.dotboost .").stdout.startswith("class")


def test_a_model_that_records_no_training_images_says_so(run):
    write_coco(frames(1, seed=1), Path())
    old = Path(__file__).parents[1] / "saved" / "detector-1.dotboost"
    labels = Path("labels.json")
    labels.write_text(labels.read_text().replace("badge", dotboost.load(old).class_names[0]))
    assert "does not record its training images" in run(f"evaluate '{old}' labels.json").stdout


def test_an_unreadable_image_is_named_and_skipped(run, detector):
    data = Dataset.load(write_coco(frames(3, seed=1), Path()))
    data[1].path.write_bytes(data[1].path.read_bytes()[:500])
    with pytest.warns(DotboostWarning, match="labels-1"):
        result = dotboost.evaluate(detector, data)
    assert (result.curve.images, result.curve.objects) == (2, 4)
    assert result.unreadable == [data[1].name]
    assert run("evaluate model.dotboost labels.json --report").exit_code == 0
    assert any(text.startswith("Skipped 1 image that") for text in page_texts())
    with pytest.raises(DotboostError, match="labels-1"):
        dotboost.evaluate(detector, data[1:2])


@pytest.mark.parametrize("target", ["model.dotboost", "labels.json", "images/labels-0.png"])
def test_the_report_does_not_replace_an_input(run, target):
    write_coco(frames(1, seed=1), Path())
    Path(target).rename("page.html")
    Path(target).symlink_to(Path("page.html").absolute())
    before = Path(target).read_bytes()
    assert "will not replace" in run("evaluate model.dotboost . --report page.html").stderr
    assert Path(target).read_bytes() == before


def test_the_confusion_matrix_is_printed_and_in_the_report(run, two_classes):
    two_classes.save("two.dotboost")
    data = frames(3, seed=3, kinds=("left", "right"))
    write_coco(Dataset(data, data.class_names[::-1]), Path())
    printed = run("evaluate two.dotboost labels.json --report").stdout
    assert "true \\ found left right none left 0 3 0 right 3 0 0 none 0 0 0" in " ".join(
        printed.split()
    )
    assert "Most often confused: left as right (3), right as left (3)." in printed
    assert "left right none left 3 right 3 none" in " ".join(page_texts())

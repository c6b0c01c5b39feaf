import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import cv2
import dotboost
import pytest
from drawn import frames, roads, sprite, write_coco
from running import renamed


def test_train_then_evaluate(run, one_fold):
    write_coco(frames(7, seed=0), Path(), "train.json")
    Path("images/train-6.png").write_text("")
    assert "12 objects (badge) in 6 images of the train" in run("train . --effort 0.25").stdout
    figures = json.loads(run("evaluate model.dotboost . --json").stdout)
    assert (figures["images"], figures["ap50"] > 0.9) == (3, True)
    assert run("evaluate model.dotboost test.json").stdout.splitlines()[1].split()[:2] == [
        "badge",
        "6",
    ]


def test_a_prior_from_training_to_proposals(run, small_trees):
    write_coco(roads(4, seed=0), Path("roads"))
    run("train roads --prior --position")
    lines = run("propose prior.dotboost roads -n 7 --heatmap heat").stdout.splitlines()
    assert [len(json.loads(line)["xyxy"]) for line in lines] == [7] * 4
    assert len(list(Path("heat").iterdir())) == 4
    table = run("evaluate prior.dotboost roads --report").stdout
    assert ["1000", "100.0%"] in [line.split()[:2] for line in table.splitlines()]
    assert run("detect badge.dotboost roads --prior prior.dotboost").exit_code == 0


def test_match_from_a_picture_and_from_a_saved_matcher(run):
    cv2.imwrite("badge.png", sprite("badge"))
    first = run(
        "match badge.png images --scales 0.38 0.7 --angles -10 10 --save m.dotboost --format csv"
    ).stdout
    assert first == run("match m.dotboost images --format csv").stdout
    header, *rows = (line.split(",") for line in first.splitlines())
    assert [(row[2], abs(float(row[header.index("angle")])) < 2) for row in rows] == [
        ("badge", True)
    ] * 6


def test_inspect_data_names_its_problems(run):
    coco = json.loads(Path("test.json").read_text())
    coco["annotations"] += [
        coco["annotations"][0],
        {**coco["annotations"][2], "bbox": [5, 5, 0, 9]},
    ]
    Path("test.json").write_text(json.dumps(coco))
    Path("images/test-2.png").write_text("")
    problems = [line for line in run("inspect .").stdout.splitlines() if line.startswith("Problem")]
    assert [("twice" in p, "empty" in p, "read" in p, p[-5]) for p in problems] == [
        (True, False, False, "0"), (False, True, False, "1"), (False, False, True, "2")
    ]  # fmt: skip
    assert cv2.imread("dotboost-inspect.png").std() > 20


@pytest.mark.parametrize(
    ("kind", "setting"),
    [("detector", "rotation"), ("badge_matcher", "edge points"), ("prior", "scouts")],
)
def test_inspect_a_model(run, request, kind, setting):
    request.getfixturevalue(kind).save("model")
    assert setting in run("inspect model -o learned.png").stdout
    assert cv2.imread("learned.png").std() > 20


def test_the_report_keeps_names_as_text(run, detector):
    name, data = '<script>alert("x")</script>', frames(2, seed=1)
    renamed(detector, name).save("named.dotboost")
    cv2.imwrite('<b onload="x">.png', data[0].image())
    wrong = [[[5, 5, 60, 60], data[0].xyxy[0]]]
    dotboost.Dataset.from_arrays(['<b onload="x">.png'], wrong, [[name] * 2]).save("wrong.json")
    run("evaluate named.dotboost wrong.json --report page.html")

    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag, page.handle_data = lambda *tag: tags.append(tag), texts.append
    page.feed(Path("page.html").read_text())
    assert "script" not in dict(tags)
    assert "onload" not in {key for _, attributes in tags for key, _ in attributes}
    assert [dict(attributes)["src"][:10] for tag, attributes in tags if tag == "img"] == [
        "data:image"
    ] * 2
    assert (texts.count('<b onload="x">.png'), name in texts) == (2, True)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train absent.json", "absent.json"),
        ("train test.json --class bolt", "the classes are badge"),
        ("train test.json -o test.json", "will not replace test.json"),
        ("train test.json -o nowhere/x.dotboost", "no folder nowhere"),
        ("detect test.json images", "not a dotboost model"),
        ("detect badge.dotboost images --threshold 7", "threshold"),
        ("detect badge.dotboost images --region 90 90 20 20", "region must be"),
        ("detect badge.dotboost images -o test.json", "pass --overwrite"),
        ("detect badge.dotboost images -o images/test-0.png --overwrite", "it is an input"),
        ("detect badge.dotboost images --draw images --overwrite", "holds the inputs"),
        ("detect badge.dotboost images --format yolo -o images", "not empty"),
        ("detect badge.dotboost *.gif", "no images"),
        ("match badge.dotboost images", "dotboost detect"),
        ("inspect . -o images/test-0.png --overwrite", "it is an input"),
        ("evaluate badge.dotboost badge.dotboost", "badge.dotboost"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(run, command, cause):
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    result = run(command)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_the_demo(run, one_fold):
    output = run("demo").stdout
    assert "generated" in output
    assert float(output.split("AP50 ")[1].split("%")[0]) > 95
    assert cv2.imread("dotboost-demo.png").shape == (960, 1280, 3)


def test_detection_imports_no_training_library(run):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "dotboost",
        "detect",
        "badge.dotboost",
        "images",
    ]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "dotboost.batch" in imports
    slow = (
        "sklearn",
        "liblinear",
        "scipy",
        "rich",
        "yaml",
        "numpy.random",
        " av\n",
        "PIL",
        "tifffile",
    )
    assert not any(name in imports for name in slow)

"""What a load merges or leaves out, it names."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from dotboost import Dataset, DotboostError, DotboostWarning
from dotboost.io.images import image_files

PIXELS = np.zeros((100, 200, 3), np.uint8)
YOLO = "0 0.5 0.5 0.2 0.4"
CORNERS = "<xmin>81</xmin><ymin>31</ymin><xmax>120</xmax><ymax>70</ymax>"
VOC = f"<annotation><object><name>nut</name><bndbox>{CORNERS}</bndbox></object></annotation>"


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    """Into the folder "set". None stands for an image."""
    for name, text in files.items():
        path = Path("set", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cv2.imencode(".png", PIXELS)[1] if text is None else text.encode())


def yolo(*patterns):
    images = {f"{pattern.format('images')}.png": None for pattern in patterns}
    return images | {f"{pattern.format('labels')}.txt": YOLO for pattern in patterns}


def coco(stem):
    document = {
        "images": [{"id": 1, "file_name": f"{stem}.png"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [80, 30, 40, 40]}],
        "categories": [{"id": 1, "name": "nut"}],
    }
    return json.dumps(document)


def stems(data):
    return sorted(sample.path.stem for sample in data)


@pytest.mark.parametrize(
    "files",
    [
        yolo("learn/{}/a", "check/{}/b"),
        yolo("{}/learn/a", "{}/check/b"),
        {"learn.json": coco("a"), "check.json": coco("b"), "a.png": None, "b.png": None},
    ],
)
def test_splits_of_unknown_names_are_not_merged_in_silence(files):
    write(files)
    with pytest.warns(DotboostWarning, match="may be splits.*split=.*check, learn"):
        assert stems(Dataset.load("set")) == ["a", "b"]
    assert stems(Dataset.load("set", split="learn")) == ["a"]
    assert stems(Dataset.load("set", split="all")) == ["a", "b"]


def test_a_numbered_series_is_one_set_and_has_no_split_to_choose():
    write(yolo("{}/cam1/a", "{}/cam2/b") | {"classes.txt": "nut"})
    data = Dataset.load("set")
    assert stems(data) == ["a", "b"]
    assert data.origin.settings == (Path("set/classes.txt"),)
    with pytest.raises(DotboostError, match="no val split, nor any other"):
        Dataset.load("set", split="val")


@pytest.mark.parametrize(
    "lists",
    [
        {"2007_train.txt": "/old/JPEGImages/a.png", "2007_val.txt": "/old/JPEGImages/b.png"},
        {"ImageSets/Main/nut_train.txt": "a  1", "ImageSets/Main/nut_val.txt": "b -1"},
    ],
)
def test_a_list_may_have_more_in_its_name_than_its_split(lists):
    write(lists | {f"Annotations/{stem}.xml": VOC for stem in "ab"})
    write({f"JPEGImages/{stem}.png": None for stem in "ab"})
    data = Dataset.load("set")
    assert (stems(data), stems(data.for_evaluation())) == (["a"], ["b"])


def test_a_label_s_extension_may_be_in_capitals():
    write(yolo("{}/a") | {"images/b.png": None, "labels/b.TXT": YOLO})
    write({"data.yaml": "train: images\nnames: [nut]"})
    assert [len(sample.labels) for sample in Dataset.load("set")] == [1, 1]


def test_an_image_without_its_label_file_is_named():
    write({"a.xml": VOC, "a.png": None, "b.png": None})
    with pytest.warns(DotboostWarning, match=r"no label file, 1 in all: b\.png"):
        assert stems(Dataset.load("set")) == ["a"]


@pytest.mark.parametrize("suffix", [".bmp", ".gif", ".ppm", ".jp2"])
def test_a_picture_without_a_suffix_is_named(suffix):
    write({"a.png": None, "notes": "BMW parts, P1 to P6"})
    Path("set/scan").write_bytes(cv2.imencode(suffix, PIXELS)[1])
    with pytest.warns(DotboostWarning, match="skipped 1 .*scan"):
        assert image_files(Path("set")) == [Path("set/a.png")]

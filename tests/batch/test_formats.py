"""The output formats, from results that are built by hand."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from dotboost import Detections, DotboostError, Result
from dotboost.batch import coco
from dotboost.batch.names import flat_stems, nested_stems
from dotboost.batch.records import as_record, fields_of
from dotboost.cli.outputs import Output
from dotboost.cli.running import named_sources
from pycocotools import mask

DIAMOND = [[50.0, 10.0], [90.0, 50.0], [50.0, 90.0], [10.0, 50.0]]
ORIENTED = {"corners": DIAMOND, "angle": -45.0}
MATCHED = {"center": [50.0, 50.0], **ORIENTED, "world_center": [1.5, -2.5], "world_angle": 44.0}


@dataclass(eq=False, repr=False)
class Found(Detections):
    """Takes any further arrays."""


def written(folder, format, arrays, source=Path("a.png"), **frame):
    found = Found(np.array([[10.0, 10, 90, 90]]), np.array([0.5]), np.array([1]), ["nut", "bolt"])
    for name, value in arrays.items():
        setattr(found, name, np.array([value]))
    sources = {source: str(source)}
    output = Output(folder / "out", format, found.class_names, fields_of(found), sources, None)
    output.write([as_record(Result(source, found=found, size=(200, 100), **frame))])
    return (folder / ("out/a.txt" if format == "yolo" else "out")).read_text()


@pytest.mark.parametrize("arrays", [{}, ORIENTED, MATCHED])
def test_json_holds_what_a_result_has(tmp_path, arrays):
    (one,) = json.loads(written(tmp_path, "jsonl", arrays))["detections"]
    plain = {"class": "bolt", "class_id": 1, "confidence": 0.5, "xyxy": [10, 10, 90, 90]}
    assert one == plain | arrays


@pytest.mark.parametrize(
    ("arrays", "columns", "values"),
    [
        ({}, "", []),
        (ORIENTED, "angle x1 y1 x2 y2 x3 y3 x4 y4", [-45, *np.ravel(DIAMOND)]),
        (
            MATCHED,
            "center_x center_y angle world_x world_y world_angle",
            [50, 50, -45, 1.5, -2.5, 44],
        ),
    ],
)
def test_a_table_has_columns_for_what_a_result_has(tmp_path, arrays, columns, values):
    header, row = csv.reader(written(tmp_path, "csv", arrays).splitlines())
    assert (header[8:], list(map(float, row[8:]))) == (columns.split(), values)


def test_a_turned_box_is_a_polygon_in_coco_and_four_corners_in_yolo(tmp_path):
    (entry,) = json.loads(written(tmp_path, "coco", ORIENTED))
    assert mask.area(mask.frPyObjects(entry["segmentation"], 100, 200)) == pytest.approx([3200])
    (tmp_path / "out").unlink()
    for arrays, numbers in [
        (ORIENTED, [1, 0.25, 0.1, 0.45, 0.5, 0.25, 0.9, 0.05, 0.5]),
        (MATCHED, [1, 0.25, 0.5, 0.4, 0.8]),
    ]:
        assert list(map(float, written(tmp_path, "yolo", arrays).split())) == numbers


def test_a_frames_time_is_in_every_record(tmp_path):
    def text(format):
        return written(tmp_path, format, {}, Path("a.mp4"), frame=3, time=0.12)

    assert json.loads(text("jsonl"))["time"] == json.loads(text("coco"))[0]["time"] == 0.12
    for format in ("csv", "counts"):
        assert [row["time"] for row in csv.DictReader(text(format).splitlines())] == ["0.12"]


@pytest.mark.parametrize(
    ("arguments", "stems"),
    [
        ("in", "1 1~2 a/1 a/deep/classes b/1"),
        ("in/a", "1 deep/classes"),
        ("in/b in/a/1.png", "b/1 a/1"),
        ("in/*/deep/*", "a/deep/classes"),
        ("in/a/deep/classes.png 0", "classes~2 camera-0"),
    ],
)
def test_label_files_keep_the_folders_of_their_images(tmp_path, monkeypatch, arguments, stems):
    monkeypatch.chdir(tmp_path)
    for name in ("1.jpg", "1.png", "a/1.png", "a/deep/classes.png", "b/1.png"):
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).touch()
    sources = named_sources(arguments.split())
    given = [text for text in sources.values() if text != "0"]
    assert list(nested_stems(sources, given).values()) == stems.split()


def test_no_two_pictures_share_a_name_or_an_id():
    names = ["007.png", "7.png", "08.png", "008.png", "a/7.png", "v.mp4", "v-1.png", "v@000001.png"]
    stems = {str(path): stem for path, stem in flat_stems(map(Path, names)).items()}
    assert stems["v@000001.png"] == "v@000001~1"
    records = [{"image": name, **({"frame": 1} if name == "v.mp4" else {})} for name in names]
    ids = list(map(coco.ids_by_stem(stems, 1).image, records))
    assert ids == ["007", 7, 8, "008", "7~2", "v-1~frame", "v-1", "v@000001~1"]


def test_ids_from_a_file_follow_the_folders(tmp_path):
    images = [{"id": id, "file_name": name} for id, name in [(5, "a/1.jpg"), (9, "D:\\b\\1.jpg")]]
    labels = tmp_path / "labels.json"
    labels.write_text(json.dumps({"images": images, "categories": [{"id": 3, "name": "nut"}]}))
    ids = coco.ids_from_file(labels, ["x/b/1.png", "x/a/1.png"], ["nut"])
    assert ([ids.image({"image": f"x/{f}/1.png"}) for f in "ab"], ids.categories) == ([5, 9], [3])
    for names, cause in [(["c/1.png"], "2 images"), (["x/a/1.png", "y/a/1.png"], "one image for")]:
        with pytest.raises(DotboostError, match=cause):
            coco.ids_from_file(labels, names, ["nut"])

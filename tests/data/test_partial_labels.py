"""Incomplete images, joined sets and rejected boxes, through every way of copying a data set."""

import json
from dataclasses import replace

import numpy as np
import pytest
from dotboost import Dataset, DotboostError

IMAGE = np.zeros((40, 60), np.uint8)
BOX = [5, 6, 25, 30]


def labelled(*names, **options):
    return Dataset.from_arrays(
        [IMAGE] * len(names), [[BOX]] * len(names), [[name] for name in names], **options
    )


def coverage(data):
    """For each image: its classes, whether it is complete, and its unlabelled classes."""
    names = np.array(data.class_names)
    return [
        (*names[s.class_id], s.complete, sorted(names[list(s.unlabelled_classes)])) for s in data
    ]


def test_a_join_merges_classes_by_name_and_knows_what_each_set_never_labelled():
    data = labelled("cat", "dog", complete=[True, False]) + labelled("ant", "dog")
    assert data.class_names == ["cat", "dog", "ant"]
    assert coverage(data) == [
        ("cat", True, ["ant"]),
        ("dog", False, ["ant"]),
        ("ant", True, ["cat"]),
        ("dog", True, ["cat"]),
    ]
    assert coverage(data + labelled("eel"))[0] == ("cat", True, ["ant", "eel"])
    assert coverage(data.only(["ant", "dog"]))[1:3] == [("dog", False, ["ant"]), ("ant", True, [])]
    first, second = data.split(0.5)
    assert sorted(coverage(first + second)) == sorted(coverage(data))


def test_a_gap_in_numbered_classes_was_never_labelled():
    assert coverage(labelled(1) + labelled(0)) == [("1", True, ["0"]), ("0", True, ["1"])]


def test_a_set_without_classes_joins_as_backgrounds():
    assert coverage(labelled("cat") + Dataset.from_arrays([IMAGE], [[]]))[1] == (True, [])


def test_joined_sets_are_evaluated_on_their_held_out_splits(tmp_path):
    for name in ("cat", "dog"):
        (tmp_path / name).mkdir()
        labelled(name, "ant").save(tmp_path / name / "train.json")
        labelled(name).save(tmp_path / name / "val.json")
    data = Dataset.load(tmp_path / "cat") + Dataset.load(tmp_path / "dog") + labelled("eel")
    assert coverage(data.for_evaluation()) == [
        ("cat", True, ["dog", "eel"]),
        ("dog", True, ["cat", "eel"]),
    ]


def test_save_and_load_keep_coverage_and_negatives(tmp_path):
    data = labelled("cat", "dog", complete=[True, False]) + labelled("ant")
    rejected = np.array([[30, 10, 50, 35]], np.float32)
    data = Dataset([replace(data[0], negatives=rejected), *data[1:]], data.class_names)
    data.save(tmp_path / "labels.json")
    loaded = Dataset.load(tmp_path / "labels.json")
    assert coverage(loaded) == coverage(data)
    assert [s.negatives.tolist() for s in loaded.only("dog")] == [rejected.tolist(), [], []]
    assert len(json.loads((tmp_path / "labels.json").read_text())["annotations"]) == 3


@pytest.mark.parametrize("complete", [[True, False], ["no"], [None], False])
def test_complete_needs_a_flag_for_each_image(complete):
    with pytest.raises(DotboostError, match="complete"):
        labelled("cat", complete=complete)

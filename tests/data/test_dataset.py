import cv2
import numpy as np
import pytest
from dotboost import Dataset, DotboostError
from drawn import frames

BLANK = np.zeros((20, 30), np.uint8)


def test_arrays_keep_their_labels_masks_and_metadata():
    mask = np.zeros((20, 30), bool)
    mask[3:15, 4:20], mask[6:9, 8:12] = True, False
    data = Dataset.from_arrays(
        [BLANK, BLANK],
        [[[4, 3, 20, 15], [1, 1, 5, 5]], []],
        labels=[["nut", "bolt"], []],
        ignore=[[], [[0, 0, 9, 9]]],
        masks=[[mask, None], None],
        metadata=[[{"a": 1}, None], None],
    )
    assert data.class_names == ["bolt", "nut"]
    assert data[0].class_id.tolist() == [1, 0]
    assert data[0].metadata == [{"a": 1}, None]
    np.testing.assert_array_equal(data[0].masks(), [mask, BLANK])
    assert (data[1].path, data[1].xyxy.shape, data[1].ignore.tolist()) == (
        None,
        (0, 4),
        [[0, 0, 9, 9]],
    )


def test_numbered_labels_are_their_own_class_ids():
    data = Dataset.from_arrays([BLANK], [[[0, 0, 5, 5]] * 2], labels=[np.array([10, 2])])
    assert data[0].class_id.tolist() == [10, 2]
    assert data.class_names[10] == "10"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"boxes": [[], []]}, "boxes needs one entry per image: expected 1, got 2"),
        ({"boxes": [[[1, 2, 3]]]}, r"boxes\[0\] must hold rows"),
        (
            {"boxes": [[[1, 2, 3, 4]]], "labels": [["a", "b"]]},
            r"labels\[0\] needs one entry per box",
        ),
        ({"boxes": [[[1, 2, 3, 4]]], "labels": ["a"]}, r"labels\[0\] must be a list"),
    ],
)
def test_arrays_that_disagree_are_refused(arguments, cause):
    with pytest.raises(DotboostError, match=cause):
        Dataset.from_arrays([BLANK], **arguments)


def test_crops_are_all_object(tmp_path):
    for name in ("washer/a.png", "other/b.PNG", "other/.hidden.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / name), BLANK)
    data = Dataset.from_crops(tmp_path / "washer", tmp_path / "other")
    assert data.class_names == ["washer"]
    assert [sample.xyxy.tolist() for sample in data] == [[[0, 0, 30, 20]], []]
    with pytest.raises(DotboostError, match="no images in"):
        Dataset.from_crops(tmp_path / "absent")


def test_choosing_classes():
    data = frames(2, seed=0, kinds=("left", "right"))
    assert [sample.metadata for sample in data.only("right")] == [[{"kind": "right"}]] * 2
    with pytest.raises(DotboostError, match="unknown class up: the classes are left, right"):
        data.only(["up"])

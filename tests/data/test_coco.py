import json

import cv2
import numpy as np
import pytest
from dotboost import Dataset, DotboostError
from pycocotools import mask as coco_mask


@pytest.fixture
def coco(tmp_path):
    (tmp_path / "pictures").mkdir()
    for name in ("one.png", "two.png"):
        cv2.imwrite(str(tmp_path / "pictures" / name), np.zeros((40, 50), np.uint8))
    return {
        "images": [
            {"id": 5, "file_name": "C:\\old\\place\\ONE.jpg", "width": 0, "height": 0},
            {"id": 9, "file_name": "pictures/two.png"},
        ],
        "categories": [
            {"id": 0, "name": "parent"},
            {"id": 3, "name": "écrou"},
            {"id": 8, "name": "bolt"},
        ],
        "annotations": [
            {"image_id": 5, "category_id": 8, "bbox": [1, 2, 10, 20], "view": "side"},
            {"image_id": "5", "category_id": 3, "bbox": [20, 5, 8, 8], "iscrowd": 1},
        ],
    }


def load(folder, coco, encoding="utf-8"):
    text = json.dumps(coco, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    (folder / "labels.json").write_bytes(text.encode(encoding))
    return Dataset.load(folder)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_tools_save_it(tmp_path, coco, encoding):
    one, two = data = load(tmp_path, coco, encoding)
    assert data.class_names == ["écrou", "bolt"]
    assert (one.path.name, one.xyxy.tolist(), one.class_id.tolist()) == (
        "one.png",
        [[1, 2, 11, 22]],
        [1],
    )
    assert (one.ignore.tolist(), one.metadata) == ([[20, 5, 28, 13]], [{"view": "side"}])
    assert len(two.xyxy) == 0


def test_run_length_masks_decode_as_pycocotools_does(tmp_path, coco):
    mask = cv2.resize(
        np.random.default_rng(0).integers(0, 2, (8, 5), np.uint8), (50, 40), interpolation=0
    )
    packed = coco_mask.encode(np.asfortranarray(mask))
    coco["annotations"][0]["segmentation"] = {"size": [40, 50], "counts": packed["counts"].decode()}
    np.testing.assert_array_equal(load(tmp_path, coco)[0].masks()[0], mask)


@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        ("annotations", {"bbox": [1, 2, 3]}, "a bbox must be"),
        ("annotations", {"category_id": 4}, "category 4"),
        ("annotations", {"image_id": 6}, "image 6"),
        ("images", {"id": 9}, "same id"),
        ("images", {"file_name": "three.png"}, r"cannot find the image three\.png"),
    ],
)
def test_a_fault_is_named_with_its_file(tmp_path, coco, part, change, cause):
    coco[part][0] |= change
    with pytest.raises(DotboostError, match=rf"labels\.json.*{cause}"):
        load(tmp_path, coco)


def test_an_image_that_could_be_either_of_two_is_refused(tmp_path, coco):
    cv2.imwrite(str(tmp_path / "one.png"), np.zeros((4, 5), np.uint8))
    with pytest.raises(DotboostError, match="could be any of"):
        load(tmp_path, coco)

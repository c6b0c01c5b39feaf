import json

import cv2
import dotboost
import exports
import numpy as np
import PIL.Image
import pytest
from dotboost import Dataset, DotboostError, DotboostWarning
from drawn import frames, write_coco
from exports import FORMATS, LABELS, write, write_images
from pycocotools import mask as coco_mask


def contents(data):
    return {
        s.path.stem: [
            (data.class_names[c], *np.round(b, 3).tolist())
            for c, b in zip(s.class_id, s.xyxy, strict=True)
        ]
        for s in data
    }


def expected(export):
    named = {stem: [("object", *mark[1:]) for mark in marks] for stem, marks in LABELS.items()}
    return named if export is exports.opencv else LABELS


@pytest.mark.parametrize("export", FORMATS)
@pytest.mark.parametrize(
    ("labels", "images", "windows"),
    [
        (".", ".", False),
        (".", "shots/may", True),
        ("labels", ".", False),
        ("notes", "pictures", True),
    ],
    ids=["beside", "child", "parent", "sibling"],
)
def test_every_format_in_every_layout(tmp_path, export, labels, images, windows):
    root = tmp_path / "deep/set"
    write_images(root / images)
    write(export(), root / labels, windows)
    for path in {root, root / labels}:
        assert contents(Dataset.load(path)) == expected(export)
    first = Dataset.load(root / labels / next(iter(export())))
    assert contents(first)["one"] == expected(export)["one"]


@pytest.mark.parametrize("export", FORMATS)
@pytest.mark.parametrize("layout", ["{split}/{kind}", "{kind}/{split}"])
def test_splits_are_never_merged(tmp_path, export, layout):
    for split in ("train", "val", "test"):
        write_images(tmp_path / layout.format(split=split, kind="images"))
        write(export(), tmp_path / layout.format(split=split, kind="labels"))
    for wanted, folder in [(None, "train"), ("valid", "val"), ("held-out", "test")]:
        data = Dataset.load(tmp_path, split=wanted)
        assert [folder in sample.path.relative_to(tmp_path).parts for sample in data] == [True] * 3
    with pytest.raises(DotboostError, match="it has test, train, valid"):
        Dataset.load(tmp_path, split="extra")


def test_lists_of_names_make_splits(tmp_path):
    write_images(tmp_path / "JPEGImages", ".jpg")
    write_images(tmp_path / "SegmentationClass")
    write(exports.voc(), tmp_path / "Annotations")
    write(
        {
            "train.txt": "one\nempty\n",
            "val.txt": "two words\n",
            "trainval.txt": "one\nempty\ntwo words\n",
        },
        tmp_path / "ImageSets/Main",
    )
    assert [sample.path.name for sample in Dataset.load(tmp_path)] == ["empty.jpg", "one.jpg"]
    assert list(contents(Dataset.load(tmp_path, split="val"))) == ["two words"]


def test_evaluate_takes_a_held_out_split_unless_one_was_named(tmp_path, detector):
    write_coco(frames(3, seed=0), tmp_path, "instances_train2017.json")
    write_coco(frames(2, seed=1), tmp_path, "instances_val2017.json")
    assert dotboost.evaluate(detector, Dataset.load(tmp_path)).curve.images == 2
    assert dotboost.evaluate(detector, Dataset.load(tmp_path).only("badge")).curve.images == 2
    assert dotboost.evaluate(detector, Dataset.load(tmp_path, split="train")).curve.images == 3


@pytest.mark.parametrize(
    ("export", "before", "after"),
    [
        (exports.coco, '"category_id": 8', '"iscrowd": 1, "category_id": 8'),
        (exports.voc, "<name>écrou", "<difficult>1</difficult><name>écrou"),
        (exports.imglab, "top='5'", "ignore='1' top='5'"),
        (exports.kitti, "écrou", "DontCare"),
    ],
)
def test_ignore_flags(tmp_path, export, before, after):
    write_images(tmp_path)
    write({name: text.replace(before, after) for name, text in export().items()}, tmp_path)
    (one,) = (sample for sample in Dataset.load(tmp_path) if sample.path.stem == "one")
    assert (one.xyxy.tolist(), one.ignore.tolist()) == ([[10, 20, 50, 60]], [[100, 5, 190, 95]])


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        ({"data.yaml": "nc: 2\nnames: [no, '007']\n"}, ["no", "007"]),
        ({"data.yaml": "names:\n  1: b\n  0: a\n"}, ["a", "b"]),
        ({"obj.names": "hex bolt\nnut"}, ["hex bolt", "nut"]),
        ({}, ["0", "1"]),
    ],
)
def test_yolo_names_and_missing_labels(tmp_path, names, classes):
    write_images(tmp_path / "images")
    write(
        {name: text for name, text in exports.yolo().items() if name[0] in "ot"},
        tmp_path / "labels",
    )
    write(names, tmp_path)
    with pytest.warns(DotboostWarning, match=r"no label file as backgrounds, 1 in all: empty\.png"):
        data = Dataset.load(tmp_path)
    assert (data.class_names, len(data)) == (classes, 3)


@pytest.mark.parametrize(
    "text",
    [
        "image,x,y,width,height\none.png,10,20,40,40",
        "path\tx1\ty1\tx2\ty2\none.png\t10\t20\t50\t60",
        'sep=,\n"file","cx","cy","w","h"\n"one", 0.15, 0.4, 0.2, 0.4',
        "filename,width,height,xmin,ymin,xmax,ymax\none.png,200,100,10,20,50,60",
        "filename,xmin,ymin,xmax,ymax,width,height\none.png,10,20,50,60,40,40",
    ],
)
def test_tables_of_each_kind(tmp_path, text):
    write_images(tmp_path)
    write({"boxes.csv": text}, tmp_path)
    assert contents(Dataset.load(tmp_path)) == {"one": [("object", 10, 20, 50, 60)]}


def test_spellings_of_one_class_are_merged(tmp_path):
    write_images(tmp_path)
    rows = [f"one,{name},1,2,3,4" for name in ("écrou", "e\u0301crou ", "ÉCROU", "k", "K")]
    write({"a.csv": "\n".join(["file,class,xmin,ymin,xmax,ymax", *rows])}, tmp_path)
    with pytest.warns(DotboostWarning, match="ÉCROU as écrou"):
        assert Dataset.load(tmp_path).class_names == ["K", "k", "écrou"]


def test_classes_that_differ_by_a_stray_mark_are_named(tmp_path):
    write_images(tmp_path)
    names = ("queen", "Queen.", "black rook", "black_rook", "A", "A-", "1.5", "15", ".", "?")
    rows = [f"one,{name},1,2,3,4" for name in names]
    write({"a.csv": "\n".join(["file,class,xmin,ymin,xmax,ymax", *rows])}, tmp_path)
    with pytest.warns(DotboostWarning, match="may be one, 2 in all: 'black_rook' and .*'Queen.'"):
        assert Dataset.load(tmp_path).class_names == sorted(names)


def test_a_count_that_disagrees_is_reported(tmp_path):
    write_images(tmp_path)
    write({"info.txt": "two words.png 2 0 0 30 40"}, tmp_path)
    with pytest.warns(DotboostWarning, match="count disagrees.*line 1"):
        assert contents(Dataset.load(tmp_path)) == {"two words": [("object", 0, 0, 30, 40)]}


def one_image_coco(size, **annotation):
    image = {"id": 1, "file_name": "one", "width": size[0], "height": size[1]}
    annotations = [{"image_id": 1, "category_id": 1, **annotation}]
    return {
        "a.json": json.dumps(
            {"images": [image], "annotations": annotations, "categories": [{"id": 1, "name": "a"}]}
        )
    }


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_in_the_unrotated_frame_are_turned_upright(tmp_path, orientation):
    stored, exif = np.zeros((100, 200), np.uint8), PIL.Image.Exif()
    stored[16:40, 8:72], exif[0x0112] = 255, orientation
    PIL.Image.fromarray(stored).save(tmp_path / "one.jpg", exif=exif)
    write(one_image_coco((200, 100), bbox=[8, 16, 64, 24]), tmp_path)
    (sample,) = Dataset.load(tmp_path)
    x, y, width, height = cv2.boundingRect((sample.image() > 127).astype(np.uint8))
    assert sample.xyxy.tolist() == [[x, y, x + width, y + height]]
    write(one_image_coco((100, 200), bbox=[x, y, width, height]), tmp_path)
    assert Dataset.load(tmp_path)[0].xyxy.tolist() == sample.xyxy.tolist()


def test_boxes_follow_an_image_that_was_resized(tmp_path):
    write_images(tmp_path)
    write(one_image_coco((400, 200), bbox=[20, 40, 80, 80]), tmp_path)
    with pytest.warns(DotboostWarning, match="resized after labelling"):
        assert Dataset.load(tmp_path)[0].xyxy.tolist() == [[10, 20, 50, 60]]


def test_run_length_masks_decode_as_pycocotools_does(tmp_path):
    mask = cv2.resize(
        np.random.default_rng(0).integers(0, 2, (8, 5), np.uint8), (200, 100), interpolation=0
    )
    runs = {
        "size": [100, 200],
        "counts": coco_mask.encode(np.asfortranarray(mask))["counts"].decode(),
    }
    write_images(tmp_path)
    write(one_image_coco((200, 100), bbox=[0, 0, 200, 100], segmentation=runs), tmp_path)
    np.testing.assert_array_equal(Dataset.load(tmp_path)[0].masks()[0], mask)


BOMB = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (one_image_coco((0, 0), bbox=[1, 2, 3]), r"a\.json: a bbox must be"),
        (one_image_coco((0, 0), bbox=[1, 2, 3, 4], category_id=4), r"a\.json: category 4"),
        (
            {"a.json": '{"images": [{"id": 1, "file_name": "three.png"}], "annotations": []}'},
            r"a\.json: cannot find the image three\.png",
        ),
        ({"a.json": '{"images": ['}, r"a\.json is not valid JSON"),
        ({"a.json": "[" * 100_000}, r"a\.json is not valid JSON"),
        (
            {"a.xml": f'<!DOCTYPE a [<!ENTITY e0 "x">{BOMB}]><annotation>&e9;</annotation>'},
            r"a\.xml.*Entit",
        ),
        ({"one.txt": "0 30 40 20 20"}, r"one\.txt, line 1: .*seem to be pixels"),
        ({"one.txt": "0 .5 .5 .1 .1", "empty.txt": "0 .5 .5"}, r"empty\.txt, line 1"),
        ({"one.txt": "4 .5 .5 .1 .1", "classes.txt": "a"}, "class 4 is not among"),
        ({"a.csv": "one.png,1,2,3,4"}, "A table needs a header"),
        (
            {"a.csv": "file,xmin,ymin,xmax,ymax\none.png,1,2,x,4"},
            r"a\.csv, row 2: expected a number",
        ),
        ({**exports.voc(), **exports.coco()}, "several formats.*pass format="),
        ({**exports.coco(), "copy.json": exports.coco()["labels.json"]}, "both label"),
        ({}, "found no labels"),
        ({"one.json": '{"shapes": [{"label": null, "points": [1, 2]}]}'}, "a class has no name"),
    ],
)
def test_a_fault_is_named_with_its_file(tmp_path, files, cause):
    write_images(tmp_path / "a/b")
    write(files, tmp_path / "a/b")
    with pytest.raises(DotboostError, match=cause):
        Dataset.load(tmp_path / "a/b")


def test_an_image_that_could_be_either_of_two_is_refused(tmp_path):
    write(exports.coco(), tmp_path)
    for folder in ("monday", "tuesday"):
        write_images(tmp_path / folder)
    with pytest.raises(DotboostError, match="could be any of"):
        Dataset.load(tmp_path)
    assert contents(Dataset.load(tmp_path, images=tmp_path / "monday")) == LABELS


def test_a_data_set_survives_being_split_and_saved(tmp_path):
    made = frames(5, seed=0, kinds=("left", "right"))
    columns = [(s.image(), s.xyxy, ["a", "b"], [[1, 2, 3, 4]], s.masks(), s.metadata) for s in made]
    kept, held = Dataset.from_arrays(*zip(*columns, strict=True)).split(0.4)
    assert (len(kept), len(held), len({s.name for s in [*kept, *held]})) == (3, 2, 5)
    kept.save(tmp_path / "labels.json")
    for before, after in zip(kept, Dataset.load(tmp_path), strict=True):
        for part in (
            lambda s: s.image(),
            lambda s: s.masks(),
            lambda s: [(o.class_id, *o.box) for o in s.labels],
        ):
            np.testing.assert_array_equal(part(before), part(after))
        assert before.metadata == after.metadata


@pytest.mark.filterwarnings("ignore::dotboost.DotboostWarning")
@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("voc", (4, 65, 0)),
        ("csv", (3, 6, 0)),
        ("yolo", (3, 6, 0)),
        ("kitti", (3, 10, 8)),
        ("imglab", (5, 5, 0)),
        ("opencv", (4, 7, 0)),
    ],
)
def test_real_exports(real_data, name, counts):
    data = Dataset.load(real_data / "formats" / name)
    assert (len(data), sum(len(s.xyxy) for s in data), sum(len(s.ignore) for s in data)) == counts

"""Which files, images and split a load takes, in the folders that users really have."""

import os
import warnings
from pathlib import Path

import pytest
from dotboost import Dataset, DotboostError
from exports import BOX, YOLO_LINE, coco_of, lay_out

NAMES = "names: [nut]\n"
DAY_AND_NIGHT = "images/day/a.png images/night/a.png labels/day/a.txt labels/night/a.txt"
ROBOFLOW = " ".join(f"{s}/images/{s}.png {s}/labels/{s}.txt" for s in ("train", "valid"))
TABLE = "file,class,xmin,ymin,xmax,ymax"


@pytest.fixture
def root(tmp_path):
    """A folder whose surroundings are empty."""
    return tmp_path / "home/work/parts"


def taken(root, path=".", **options):
    """The images that a load takes, with a star on each background; and all its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        data = Dataset.load(root / path, **options)
    assert all(s.xyxy.round(3).tolist() in ([BOX], []) for s in data)
    names = (Path(os.path.relpath(s.path, root)).as_posix() + "*" * (not s.labels) for s in data)
    return " ".join(sorted(names)), "\n".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("path", [".", "data.yaml", "labels"])
@pytest.mark.parametrize(
    "splits",
    [
        "train: images/day\nval: images/night",
        "path: .\ntrain: [images/day]\nval: [images/night/]\ntest:",
        "path: ../datasets/parts\ntrain: images/day\nval: images/night",
        "path: /content/elsewhere\ntrain: images/day\nval: images/night",
        "train: C:\\old\\images\\day\nval: C:\\old\\images\\night",
        "train: parts/images/day\nval: parts/images/night",
        "Train: images/day\nValidation: images/night",
        "train: first.txt\nval: second.txt",
    ],
)
def test_a_manifest_decides_the_splits(root, splits, path):
    lists = {"first.txt": "./images/day/a.png\n", "second.txt": "/old/images/night/a.png"}
    lay_out(root, DAY_AND_NIGHT, {"data.yaml": NAMES + splits, **lists})
    assert taken(root, path) == ("images/day/a.png", "")
    assert taken(root, path, split="held-out") == ("images/night/a.png", "")
    assert Dataset.load(root / path).class_names == ["nut"]


def test_a_manifest_overrules_folder_names_and_other_labels(root):
    files = {"data.yaml": f"{NAMES}train: valid/images\nval: train/images", "b.yaml": "names: [x]"}
    lay_out(root, f"{ROBOFLOW} runs/labels/valid.txt valid/labels/classes.xml", files)
    assert taken(root) == ("valid/images/valid.png", "")


def test_roboflow_paths_stay_inside_the_export(root):
    splits = "train: ../train/images\nval: ../valid/images\ntest: ../test/images"
    lay_out(root, f"{ROBOFLOW} ../train/images/b.png", {"data.yaml": NAMES + splits})
    assert taken(root) == ("train/images/train.png", "")
    assert taken(root, split="held-out") == ("valid/images/valid.png", "")


def test_a_test_split_without_labels_is_not_the_one_to_score(root):
    splits = "train: train/images\nval: valid/images\ntest: test/images"
    lay_out(root, f"{ROBOFLOW} test/images/a.png", {"data.yaml": NAMES + splits})
    assert taken(root, split="held-out") == ("valid/images/valid.png", "")


def test_a_manifest_may_lie_anywhere(root, monkeypatch):
    manifest = f"{NAMES}path: {root}\ntrain: images/day\nval: images/night"
    lay_out(root, DAY_AND_NIGHT, {"../../configs/parts.yaml": manifest})
    assert taken(root, "../../configs/parts.yaml") == ("images/day/a.png", "")
    lay_out(root, "", {"data.yaml": f"{NAMES}train: day\nval: night"})
    monkeypatch.chdir(root / "images")
    lay_out(root, "", {"images/data.yaml": f"{NAMES}train: day\nval: night"})
    assert [s.xyxy.round(3).tolist() for s in Dataset.load("data.yaml")] == [[BOX]]


@pytest.mark.parametrize(
    ("paths", "splits", "images", "warning"),
    [
        ("images/day/b.png", "val: images/night", "images/day/a.png images/day/b.png*", "b.png"),
        ("labels/day/b.txt", "val: images/night", "images/day/a.png", "b.txt"),
        ("", "", "images/day/a.png", "in no split"),
        ("", "val: images", "images/day/a.png", "both the training and a held-out"),
        ("", "val: images/dusk\ntest: images/night", "images/day/a.png", "images/dusk"),
    ],
)
def test_what_a_manifest_leaves_out_is_reported(root, paths, splits, images, warning):
    lay_out(root, f"{DAY_AND_NIGHT} {paths}", {"data.yaml": f"{NAMES}train: images/day\n{splits}"})
    found, warned = taken(root)
    assert (found, warning in warned) == (images, True)


@pytest.mark.parametrize(
    ("files", "path", "cause"),
    [
        (
            {"data.yaml": f"{NAMES}train: images/dawn\nval: images/day"},
            ".",
            "images of images/dawn",
        ),
        ({"x.yaml": f"{NAMES}train: other/images"}, "x.yaml", "images of other/images"),
        ({"a.yaml": NAMES, "b.yaml": "names: [bolt]"}, ".", "name the one to read"),
        ({"x.yaml": "names: [nut"}, ".", "not valid YAML"),
    ],
)
def test_a_manifest_that_cannot_be_followed_is_refused(root, files, path, cause):
    with pytest.raises(DotboostError, match=cause):
        Dataset.load(lay_out(root, DAY_AND_NIGHT, files) / path)


@pytest.mark.parametrize(
    ("train", "held_out"),
    [
        ("Training", "Validation"),
        ("trainset", "testset"),
        ("TrainImages", "ValImages"),
        ("train2017", "val2017"),
        ("day_train", "night-test"),
        ("train", "hold_out"),
        ("train", "dev"),
        ("train/test_tubes", "val/test_tubes"),
        ("test/train_day", "test/val"),
        ("entraînement", "évaluation"),
        ("训练集", "验证集"),
    ],
)
def test_splits_are_known_by_many_names(root, train, held_out):
    lay_out(root, f"{train}/a.png {train}/a.xml {held_out}/a.png {held_out}/a.xml")
    assert taken(root) == (f"{train}/a.png", "")
    assert taken(root, split="held-out") == (f"{held_out}/a.png", "")


def test_images_in_no_split_are_reported_and_can_be_chosen(root):
    lay_out(root, " ".join(f"{name}/a.png {name}/a.xml" for name in ("train", "val", "extra")))
    found, warned = taken(root)
    assert (found, "no split" in warned, "extra" in warned) == ("train/a.png", True, True)
    assert taken(root, split="extra") == ("extra/a.png", "")
    assert taken(root, split="all") == ("extra/a.png train/a.png val/a.png", "")


def test_images_outside_a_held_out_split_are_for_training(root):
    found, warned = taken(lay_out(root, "fit/a.png fit/a.xml test/a.png test/a.xml"))
    assert (found, "outside test as the training split" in warned) == ("fit/a.png", True)


def test_held_out_splits_of_two_names_stay_apart(root):
    lay_out(root, "val/a.png val/a.xml eval/a.png eval/a.xml")
    with pytest.raises(DotboostError, match="no train split; it has eval, valid"):
        Dataset.load(root)


def test_a_table_may_name_its_own_splits(root):
    rows = "a.png,nut,80,30,120,70,north\nb.png,nut,80,30,120,70,south"
    lay_out(root, "a.png b.png", {"boxes.csv": f"{TABLE},Subset\n{rows}"})
    with pytest.raises(DotboostError, match="it has north, south: pass split="):
        Dataset.load(root)
    assert taken(root, split="South") == ("b.png", "")


@pytest.mark.parametrize(
    ("paths", "files", "train", "held_out"),
    [
        (
            "images/a.png images/b.png labels/train/a.txt labels/val/b.txt runs/train/plot.jpg",
            {},
            "images/a.png",
            "images/b.png",
        ),
        (
            "train/a.png train/b.png",
            {"train.json": coco_of("a.png"), "val.json": coco_of("b.png")},
            "train/a.png",
            "train/b.png",
        ),
        (
            "train2017/a.png val2017/a.png",
            {
                "annotations/instances_train2017.json": coco_of("a.png"),
                "annotations/person_keypoints_train2017.json": coco_of("a.png"),
                "annotations/instances_val2017.json": coco_of("a.png"),
                "annotations/image_info_test2017.json": {"images": [], "categories": []},
            },
            "train2017/a.png",
            "val2017/a.png",
        ),
        (
            "a.png b.png c.png",
            {
                "all.json": coco_of("a.png b.png c.png"),
                "trainval.json": coco_of("a.png b.png"),
                "train.json": coco_of("a.png"),
                "train_night.json": coco_of("c.png"),
                "val.json": coco_of("b.png"),
            },
            "a.png c.png",
            "b.png",
        ),
        (
            "train/a.png val/a.png",
            {"labels.json": coco_of("train/a.png val/a.png")},
            "train/a.png",
            "val/a.png",
        ),
        (
            "obj_train_data/a.png obj_train_data/a.txt obj_train_data/b.png obj_train_data/b.txt",
            {"train.txt": "data/obj_train_data/a.png", "valid.txt": "data/obj_train_data/b.png"},
            "obj_train_data/a.png",
            "obj_train_data/b.png",
        ),
        (
            "images/a.png images/b.png annotations/a.xml annotations/b.xml",
            {"trainval.txt": "a\nb", "val_list.txt": "images/b.png annotations/b.xml"},
            "images/a.png",
            "images/b.png",
        ),
        (
            "train_images/a.png train_images/b.png",
            {"boxes.csv": f"{TABLE},split\na,nut,80,30,120,70,train\nb,nut,80,30,120,70,val"},
            "train_images/a.png",
            "train_images/b.png",
        ),
        (
            "train/a.png val/a.png",
            {"boxes.csv": f"{TABLE},split\na,nut,80,30,120,70,train\na,nut,80,30,120,70,val"},
            "train/a.png",
            "val/a.png",
        ),
    ],
    ids=[
        "one folder",
        "re-split",
        "coco",
        "copies",
        "by image",
        "darknet",
        "lists",
        "column",
        "twins",
    ],
)
def test_each_split_gets_its_own_images(root, paths, files, train, held_out):
    lay_out(root, paths, files)
    assert taken(root) == (train, "")
    assert taken(root, split="held-out") == (held_out, "")


def test_one_split_of_labels_takes_no_backgrounds_from_another(root):
    lay_out(root, "images/a.png images/b.png labels/train/a.txt labels/val/b.txt")
    assert taken(root, "labels/train") == ("images/a.png", "")


def test_the_name_of_the_set_s_own_folder_chooses_no_images(tmp_path):
    root = tmp_path / "work/test_rig"
    lay_out(root, "train/a.png test/b.png", {"labels.json": coco_of("a.png b.png")})
    assert taken(root) == ("train/a.png", "")


def test_a_manifest_divides_images_that_are_given_apart(root):
    files = {"set/data.yaml": f"{NAMES}train: images/day\nval: images/night"}
    lay_out(root, "x/day/a.png x/night/a.png set/labels/day/a.txt set/labels/night/a.txt", files)
    assert taken(root, "set/data.yaml", images=root / "x") == ("x/day/a.png", "")


def test_a_saved_set_is_one_set(root):
    lay_out(root, "train/a.png train/a.xml val/a.png val/a.xml")
    Dataset.load(root, split="all").save(root / "both.json")
    assert taken(root, "both.json") == ("train/a.png val/a.png", "")


def two_labels(labels, images, decoy):
    """Labels of 1 and 2. Only 1 has its image, and another folder has both names."""
    return f"{labels}/1.xml {labels}/2.xml {images}/1.png {decoy}/1.png {decoy}/2.png"


@pytest.mark.parametrize(
    ("labels", "images", "decoy"),
    [
        ("labels/cam1", "images/cam1", "images/cam2"),
        ("labels/cam1/left", "images/cam1/left", "images/cam2/left"),
        ("labels/1/2", "images/1/2", "images/2/1"),
        ("cam1/notes", "cam1/shots", "cam2/shots"),
        ("cam1", "cam1", "cam2"),
        ("cam1", "cam1", "cam1/old"),
        ("train_labels", "train_images", "val_images"),
        ("Annotations", "JPEGImages", "SegmentationClass"),
        ("notes", "rgb", "masks"),
        ("label_2", "image_2", "image_3"),
    ],
)
@pytest.mark.parametrize("whole", [True, False])
def test_a_missing_image_is_reported_and_never_replaced(root, labels, images, decoy, whole):
    lay_out(root, two_labels(labels, images, decoy))
    found, warned = taken(root, "." if whole else labels)
    assert (found, "2.xml" in warned) == (f"{images}/1.png", True)


@pytest.mark.parametrize(
    ("paths", "names", "images", "missing"),
    [
        ("cam1/1.png cam1/2.png", "cam1/1.png cam2/2.png", "cam1/1.png", "cam2/2.png"),
        ("cam1/1.png cam3/2.png", "cam1/1.png cam2/2.png", "cam1/1.png", "cam2/2.png"),
        ("x/cam1/1.png", "C:\\cam1\\1.png C:\\cam2\\1.png", "x/cam1/1.png", "cam2\\1.png"),
        ("1.png 2.png", "2.png cam1/1.png cam2/1.png", "2.png", "cam2/1.png"),
        ("1.png", "1.jpg 1.png", "1.png", "1.jpg"),
    ],
)
def test_a_written_path_leads_to_no_other_folder(root, paths, names, images, missing):
    found, warned = taken(lay_out(root, paths, {"labels.json": coco_of(names)}))
    assert (found, missing in warned) == (images, True)


@pytest.mark.parametrize("path", [".", "labels/train"])
def test_a_split_whose_images_are_all_missing_is_an_error(root, path):
    lay_out(root, "labels/train/a.txt labels/val/a.txt images/val/a.png")
    with pytest.raises(DotboostError, match="cannot find the image a near"):
        Dataset.load(root / path)


def test_a_stale_name_inside_a_label_takes_no_other_image(root):
    stale = "<annotation><filename>{}.png</filename></annotation>"
    lay_out(root, "a.png a.xml c.png", {"b.xml": stale.format("a"), "d.xml": stale.format("c")})
    found, warned = taken(root)
    assert (found, "b.xml" in warned) == ("a.png c.png*", True)


@pytest.mark.parametrize(
    "stem", ["license_plate_1", "README", "classes", "train", "labels", "a.png", "a.b", "bg"]
)
def test_no_label_is_skipped_for_its_name(root, stem):
    lay_out(root, f"images/x.png labels/x.txt images/{stem}.jpg labels/{stem}.txt")
    assert taken(root) == (" ".join(sorted([f"images/{stem}.jpg", "images/x.png"])), "")


def test_a_label_may_keep_its_image_s_extension(root):
    assert taken(lay_out(root, "a.png a.jpg a.png.txt a.jpg.txt")) == ("a.jpg a.png", "")


STRAYS = {
    "notes.txt": "caf\xe9".encode("cp1252"),
    "empty.txt": "",
    "README.txt": "Photos of May.",
    "tally.txt": "a.png 1",
    "settings.json": "{// a comment\n}",
    "train_log.json": '{"epoch": 1}\n{"epoch": 2}',
    "gallery.json": {"images": ["a.png"]},
    "pom.xml": "<project/>",
    "results.csv": b"epoch,loss\n1,\xff",
    "config.yaml": "a: [",
}


@pytest.mark.parametrize("labels", [{"a.txt": YOLO_LINE}, {"a.json": coco_of("a.png")}, {}])
@pytest.mark.parametrize("more", [{}, {"losses.txt": "1 0.5 0.4 0.3 0.2"}])
def test_stray_files_do_not_stop_a_load(root, labels, more):
    lay_out(root, "a.png" if labels else "a.png a.xml", STRAYS | labels | more)
    assert taken(root)[0] == "a.png"


@pytest.mark.parametrize(
    ("paths", "files", "damaged"),
    [
        ("train/a.png train/a.xml val/a.png", {"val/a.xml": "<annotation>"}, r"a\.xml"),
        ("train/a.png train/a.txt val/a.png", {"val/a.txt": "0 .5 .5"}, r"a\.txt, line 1"),
        ("train/a.png", {"train.json": coco_of("a.png"), "val.json": "{"}, r"val\.json"),
    ],
)
def test_a_damaged_label_stops_only_its_own_split(root, paths, files, damaged):
    assert taken(lay_out(root, paths, files)) == ("train/a.png", "")
    with pytest.raises(DotboostError, match=damaged):
        Dataset.load(root, split="val")


def test_each_folder_has_its_own_class_names(root):
    lists = {"may/classes.txt": "#8 screw", "june/classes.txt": "nut"}
    lay_out(root, "may/a.png may/a.txt june/a.png june/a.txt", lists)
    data = Dataset.load(root, split="all")
    named = {s.path.parent.name: data.class_names[s.class_id[0]] for s in data}
    assert named == {"may": "#8 screw", "june": "nut"}


def test_an_unreadable_image_is_named_and_skipped(root):
    found, warned = taken(lay_out(root, "a.png a.txt b.txt", {"b.png": "not an image"}))
    assert (found, "b.png" in warned) == ("a.png", True)

import json
import os
import shutil

import cv2
import numpy as np
import pytest
from dotboost import Dataset, DotboostError, DotboostWarning
from dotboost.labelling.store import Conflict, Revision, open_store
from labelling.patches import NONE, PLACES, labels, write_patches
from pycocotools.coco import COCO


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_change_is_on_disk_as_coco(store):
    cat = store.add_class("  big   cat ")
    marks = labels(PLACES[:2], cat) + labels(PLACES[2:3], ignored=True)
    store.edit(0, marks, np.float32(PLACES[3:4]), finished=False)
    store.edit(2, [], NONE, finished=True)

    data = Dataset.load(store.path)
    assert [sample.path.name for sample in data] == ["a.png", "c.png"]
    assert [sample.complete for sample in data] == [False, True]
    assert [data.class_names[i] for i in data[0].class_id] == ["big cat"] * 2
    boxes = np.vstack([data[0].xyxy, data[0].ignore, data[0].negatives])
    assert boxes.tolist() == PLACES[:4]
    coco = COCO(store.path)
    assert len(coco.anns) == 3 and [image["width"] for image in coco.imgs.values()] == [320, 320]


def test_an_image_whose_labels_are_undone_is_not_left_as_a_background(store):
    store.edit(0, labels(PLACES[:1]), NONE, finished=True)
    store.edit(0, [], NONE, finished=False)
    assert json.loads(store.path.read_text())["images"] == []


def test_reopening_a_moved_folder_continues(folder):
    with open_store(folder) as store:
        store.rename_class("object", "größe 大")
        store.add_class("unused")
        store.edit(1, labels([[1.25, 2.5, 30.75, 40]]), np.float32(PLACES[:1]), finished=False)
    with open_store(folder.rename(folder.with_name("moved"))) as store:
        assert store.class_names == ["größe 大", "unused"]
        ((index, sample),) = store.labelled().items()
        assert (index, sample.complete) == (1, False)
        assert sample.xyxy.tolist() == [[1.25, 2.5, 30.75, 40]]
        assert sample.negatives.tolist() == PLACES[:1]


def test_labels_of_an_image_that_is_away_are_kept(folder, tmp_path):
    with open_store(folder) as store:
        store.edit(0, labels(PLACES[:2]), NONE, finished=True)
    (folder / "a.png").rename(tmp_path / "a.png")
    with pytest.warns(DotboostWarning, match="a.png"), open_store(folder) as store:
        assert store.labelled() == {}
        store.edit(0, labels(PLACES[:1]), NONE, finished=True)
    (tmp_path / "a.png").rename(folder / "a.png")
    assert [len(sample.objects) for sample in Dataset.load(store.path)] == [2, 1]


def test_edits_may_arrive_late_or_twice_but_never_replace_another_editor_s(store):
    def edit(count, *revision):
        store.edit(0, labels(PLACES[:count]), NONE, False, Revision(*revision))
        return len(Dataset.load(store.path)[0].objects)

    assert edit(2, "first", 0, 2) == 2
    assert edit(1, "first", 0, 1) == 2
    assert edit(2, "first", 0, 2) == 2
    with pytest.raises(Conflict):
        edit(5, "second", 0, 7)
    assert edit(3, "second", 2, 3) == 3
    with pytest.raises(Conflict):
        edit(6, "first", 0, 4)
    assert len(store.sample(0).objects) == 3


def test_a_second_server_is_refused_under_any_name(store, folder, tmp_path):
    (tmp_path / "link").symlink_to(folder)
    with pytest.raises(DotboostError, match="another run"), open_store(tmp_path / "link"):
        pass


def test_a_file_that_another_program_changed_is_not_replaced(store):
    store.edit(0, labels(PLACES[:1]), NONE, finished=True)
    store.path.write_text(theirs := store.path.read_text() + "\n")
    with pytest.raises(DotboostError, match="another program"):
        store.edit(1, labels(PLACES[:1]), NONE, finished=True)
    assert store.path.read_text() == theirs and list(store.labelled()) == [0]


def test_a_full_disk_leaves_the_old_labels(store, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    store.edit(0, labels(PLACES[:1]), NONE, finished=True)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(DotboostError, match="No space"):
        store.edit(0, labels(PLACES), NONE, finished=True)
    assert len(Dataset.load(store.path)[0].objects) == len(store.sample(0).objects) == 1


@pytest.mark.parametrize("content", ['{"images": [], "annotations": []}', "[]", '{"images": ['])
def test_a_foreign_or_damaged_output_is_refused(folder, content):
    (output := folder / "theirs.json").write_text(content)
    with pytest.raises(DotboostError, match=r"theirs\.json"), open_store(folder, output):
        pass
    assert output.read_text() == content


def test_existing_labels_are_opened_and_never_changed(folder):
    (folder / "classes.txt").write_text("cat\ndog\n")
    for stem, line in zip("abc", ["1 0.5 0.5 0.25 0.5", "0 0.25 0.25 0.5 0.5", ""], strict=True):
        (folder / f"{stem}.txt").write_text(line)
    before = snapshot(folder)
    with open_store(folder) as store:
        assert store.class_names == ["cat", "dog"] and not store.path.exists()
        assert store.sample(0).xyxy.tolist() == [[120, 60, 200, 180]] and store.sample(0).complete
        store.edit(1, [], NONE, finished=True)
    assert before.items() <= snapshot(folder).items()
    with open_store(folder) as store:
        assert [len(store.sample(i).objects) for i in range(3)] == [1, 0, 0]


def test_broken_labels_are_an_error_but_other_text_is_not(folder):
    (folder / "notes.txt").write_text("taken on a Monday")
    with open_store(folder) as store:
        assert store.labelled() == {}
    (folder / "labels.json").write_text('{"images": [{"id": 1}], "annotations": []}')
    with pytest.raises(DotboostError, match=r"labels\.json"), open_store(folder):
        pass


def test_imported_outlines_and_metadata_survive_edits(folder, tmp_path):
    masks = np.zeros((2, 240, 320), bool)
    for mask, (x0, y0, x1, y1) in zip(masks, PLACES, strict=False):
        mask[y0:y1, x0:x1] = True
    theirs = Dataset.from_arrays([folder / "a.png"], [PLACES[:2]], None, None, [masks], [[7, 8]])
    theirs.save(tmp_path / "theirs.json")
    with open_store(folder, labels=tmp_path / "theirs.json") as store:
        store.edit(0, [], NONE, finished=False)
        store.edit(0, labels([PLACES[5], np.add(PLACES[1], 4), PLACES[0]]), NONE, finished=True)
    (sample,) = Dataset.load(store.path)
    assert sample.metadata == [None, 8, 7]
    assert [label.outline is not None for label in sample.labels] == [False, False, True]


def test_the_images_of_other_splits_stay_out(tmp_path):
    for split in ("train", "test"):
        write_patches(image := tmp_path / split / f"{split}-0.png")
        Dataset.from_arrays([image], [PLACES[:1]]).save(image.with_name("labels.json"))
    write_patches(tmp_path / "new/1.png")
    for _ in range(2):
        with open_store(tmp_path) as store:
            assert [path.name for path in store.images] == ["1.png", "train-0.png"]
            store.edit(0, labels(PLACES[:1]), NONE, finished=True)


def test_links_out_of_the_folder_are_not_followed(folder, tmp_path):
    write_patches(secret := tmp_path / "private/secret.png")
    (folder / "file.png").symlink_to(secret)
    (folder / "folder").symlink_to(secret.parent)
    (folder / "inner.png").symlink_to(folder / "a.png")
    with pytest.warns(DotboostWarning, match="left out 2"), open_store(folder) as store:
        assert [path.name for path in store.images] == ["a.png", "b.png", "c.png", "inner.png"]
        (folder / "b.png").unlink()
        (folder / "b.png").symlink_to(secret)
        with pytest.raises(DotboostError, match="outside"):
            store.pixels(1)


def test_opening_decodes_no_image(folder, monkeypatch):
    monkeypatch.delattr(cv2, "imdecode")
    with open_store(folder) as store:
        assert len(store.images) == 3


def test_a_folder_without_images_is_refused(folder):
    shutil.rmtree(folder)
    with pytest.raises(DotboostError, match="not a folder"), open_store(folder):
        pass
    folder.mkdir()
    with pytest.raises(DotboostError, match="no images"), open_store(folder):
        pass


@pytest.mark.parametrize("name", ["", "  ", "x" * 201, None, "taken"])
def test_bad_class_names_are_refused(store, name):
    store.add_class("taken")
    with pytest.raises(DotboostError, match="class"):
        store.rename_class("object", name)
    assert store.class_names == ["object", "taken"]


def test_a_class_that_is_added_later_is_not_absent_from_finished_images(folder):
    with open_store(folder) as store:
        for index in range(3):
            store.edit(index, labels(PLACES[:1]), NONE, finished=True)
        dog = store.add_class("dog")
    with open_store(folder) as store:
        store.edit(0, labels(PLACES[:2]), NONE, finished=True)
        store.edit(1, labels(PLACES[:1]) + labels(PLACES[1:2], dog), NONE, finished=True)
        for finished in False, True:
            store.edit(2, labels(PLACES[:1]), NONE, finished)
        assert [store.sample(i).unlabelled_classes for i in range(3)] == [{dog}, set(), set()]


def test_images_are_in_the_order_of_their_numbers(tmp_path):
    names = ["a/2.png", "a/10.png", "img9.png", "IMG10.png"]
    for name in names:
        write_patches(tmp_path / name)
    with open_store(tmp_path) as store:
        assert [path.relative_to(store.root).as_posix() for path in store.images] == names

"""Which split each labelled image belongs to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from dotboost.data.discovery import UNREADABLE, Discovery
from dotboost.data.formats.documents import read_lines
from dotboost.data.formats.entries import ImageRecord
from dotboost.data.image_index import Folder, folder_of
from dotboost.data.naming import distinctive, is_trainval, split_in, split_named, subset_name
from dotboost.errors import DotboostError
from dotboost.io.images import SUFFIXES

# The splits of each record: mostly one, but perhaps none or several.
Splits: TypeAlias = dict[ImageRecord, set[str]]
# Training, validation and test.
_MOST_SPLITS = 3
# The folders of Pascal VOC whose lists are for other tasks than detection.
_OTHER_TASKS = ("Layout", "Segmentation", "Action")
# A list's line may go on after the image's name, with its label file or a class.
_AFTER_IMAGE = re.compile(rf"({'|'.join(map(re.escape, sorted(SUFFIXES)))})\s.*", re.IGNORECASE)
# Pascal VOC's list for one class says after each name whether the image has that class.
_HAS_CLASS = re.compile(r"\s+(-1|0|1)$")


def assign_splits(found: Discovery) -> Splits:
    """The splits of each record that has, or ought to have, an image.

    A manifest alone decides. Without one, the first of these to name a split does: the label file
    itself; lists such as val.txt; the label file's name and folders; the image's folders.
    """
    records = [record for record in found.records if record.exists or not record.optional]
    paths = {r: os.path.abspath((r.images or r.names or [r.file])[0]) for r in records}
    declared = {record: {subset_name(record.subset)} for record in records if record.subset}
    if found.listing:
        members = {os.path.abspath(path): own for path, own in found.listing.splits.items()}
        if not members.keys().isdisjoint(paths.values()):
            return {r: members.get(paths[r]) or declared.get(r, set()) for r in records}

    members, by_name = _from_lists(found), _from_names(found, records)
    splits = {r: declared.get(r) or members.get(paths[r]) or by_name[r] for r in records}
    if any(splits.values()):
        return splits
    # The folders that all the files share divide nothing, but may say what the whole is.
    labels = _shared_folder(record.file.parent for record in records)
    images = _shared_folder(image.parent for record in records for image in record.images)
    whole = split_named(*labels[len(folder_of(found.root)) :]) or split_named(*images[-2:])
    return {record: {whole} if whole else set() for record in records}


def _shared_folder(folders: Iterable[Path]) -> Folder:
    parts = [folder_of(folder) for folder in set(folders)]
    same = [len(set(names)) == 1 for names in zip(*parts, strict=False)]
    return parts[0][: [*same, False].index(False)] if parts else ()


def _own_folders(paths: Iterable[Path]) -> dict[Path, Folder]:
    """For the folder of each file, its path below the one that they all share."""
    folders = {path.parent for path in paths}
    depth = len(_shared_folder(folders))
    return {folder: folder_of(folder)[depth:] for folder in folders}


def _from_names(found: Discovery, records: list[ImageRecord]) -> Splits:
    """The split that the path of each record's label file gives, or else that of its image."""
    # A background with no label file has only its image's folders to go by.
    label_files = {record.file for record in records if record.images != [record.file]}
    label_folders = _own_folders(label_files)
    image_folders = _own_folders(image for record in records for image in record.images[:1])
    of_images = {folder: split_in(*names) for folder, names in image_folders.items()}
    of_files = {
        path: split_in(*label_folders[path.parent], "" if found.one_per_image else path.stem)
        for path in label_files
    }
    undivided = {file.path for file in found.files if file.undivided}
    splits = {}
    for record in records:
        split = of_files.get(record.file)
        if split is None and record.images and record.file not in undivided:
            split = of_images[record.images[0].parent]
        splits[record] = {split} if split else set()
    return splits


def _from_lists(found: Discovery) -> dict[str, set[str]]:
    """The splits of the images that files such as ImageSets/Main/val.txt list, by absolute path."""
    lines: list[ImageRecord] = []
    for path in _list_files(found):
        try:
            names = [line.strip('"') for _, line in read_lines(path)]
        except DotboostError as error:
            found.problems.append((UNREADABLE, str(error)))
            continue
        if not split_named(path.stem):
            names = [_HAS_CLASS.sub("", name) for name in names]
        lines += [ImageRecord(path, [_AFTER_IMAGE.sub(r"\1", name)]) for name in names]
    found.locator.locate(lines, one_per_image=False)
    members: dict[str, set[str]] = defaultdict(set)
    # A trainval list adds to the training split only what no other list has.
    for line in sorted(lines, key=lambda line: is_trainval(line.file.stem)):
        if len(line.images) == 1:
            own = members[os.path.abspath(line.images[0])]
            if not (own and is_trainval(line.file.stem)):
                own.add(subset_name(line.file.stem))
    found.settings += dict.fromkeys(line.file for line in lines if line.images)
    return members


def _list_files(found: Discovery) -> list[Path]:
    """The text files that are named for a split alone; or else those such as 2007_val.txt."""
    labels = {record.file for record in found.records if record.annotations or record.images}
    texts = [
        path
        for path in found.contents
        if path.suffix.lower() == ".txt"
        and path not in labels
        and path.parent.name not in _OTHER_TASKS
    ]
    return [path for path in texts if split_named(path.stem)] or [
        path for path in texts if split_in(path.stem)
    ]


def possible_splits(found: Discovery, records: Iterable[ImageRecord]) -> list[str]:
    """The folders or label files that may be splits under names that are not known.

    There are two or three of those. More, or a series such as cam1 and cam2, are parts of one set.
    """
    files = {record.file for record in records if record.annotations}
    folders = _own_folders(files)
    paths = ([*folders[file.parent], *[file.stem] * (not found.one_per_image)] for file in files)
    names = sorted({next(filter(distinctive, path), "") for path in paths} - {""})
    series = {re.sub(r"\d+", "", name) for name in names}
    return names if len(series) > 1 and len(names) <= _MOST_SPLITS else []

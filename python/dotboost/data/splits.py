"""Which split each labelled image belongs to, and which split to read."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dotboost.data.discovery import Discovery
from dotboost.data.formats.documents import read_lines
from dotboost.data.formats.entries import ImageRecord
from dotboost.data.image_index import Folder, folder_of
from dotboost.data.naming import (
    ALL,
    HELD_OUT,
    HELD_OUT_SPLITS,
    TRAIN,
    distinctive,
    split_in,
    split_named,
    stem_of,
)
from dotboost.data.readers import ONE_PER_IMAGE
from dotboost.errors import DotboostError, listed
from dotboost.io.images import SUFFIXES

# The folders of Pascal VOC whose lists are for other tasks than detection.
_OTHER_TASKS = ("Layout", "Segmentation", "Action")
# A list's line may go on after the image's name, with its label file or a flag.
_LISTED_IMAGE = re.compile(rf".*?(?:{'|'.join(map(re.escape, sorted(SUFFIXES)))})(?=\s|$)|.*", re.I)


@dataclass
class Selection:
    """The records of one split."""

    records: list[ImageRecord]
    split: str | None
    # The number of images in each split that there is.
    counts: dict[str, int]


def select(found: Discovery, wanted: str | None) -> Selection:
    """The records of the split that is wanted. Whatever is unclear is added to `found.problems`."""
    named = _named_part(found, wanted)
    _drop_copies(found, keep=named)
    splits = _assign(found)
    loose = [record for record, own in splits.items() if not own and _exists(record)]
    counts = Counter(split for record, own in splits.items() if _counts(record) for split in own)
    loose_is_training = bool(loose and counts) and set(counts) <= set(HELD_OUT_SPLITS)
    if loose_is_training:
        splits |= {record: {TRAIN} for record in loose}
        counts[TRAIN] = len(loose)
    sizes = dict(sorted(counts.items()))
    if named or wanted == ALL or (wanted is None and not counts):
        return Selection(named or list(splits), wanted, sizes)

    chosen = _choose(list(sizes), wanted, found.root)
    # A label that has neither an image nor a split is reported with any split.
    records = [r for r, own in splits.items() if chosen in own or not (own or _exists(r))]
    if chosen == TRAIN or wanted is None:
        _report_rest(found, splits, chosen, loose, loose_is_training)
    _report_leak(found, splits, chosen)
    return Selection(records, chosen, sizes)


def _exists(record: ImageRecord) -> bool:
    return bool(record.images) or record.embedded or not record.names


def _counts(record: ImageRecord) -> bool:
    return _exists(record) or not record.optional


def _choose(present: list[str], wanted: str | None, where: Path) -> str:
    options: Sequence[str | None]
    if wanted is None:
        others = [name for name in present if name not in HELD_OUT_SPLITS] or present
        options = others if len(others) == 1 else [TRAIN]
    else:
        options = HELD_OUT_SPLITS if wanted == HELD_OUT else [_subset_name(str(wanted))]
    for name in options:
        if name and name in present:
            return name
    raise DotboostError(
        f"{where} has no {wanted or TRAIN} split; it has {listed(present)}: pass split="
    )


def _subset_name(written: str) -> str:
    return split_in(written) or written.casefold()


def _named_part(found: Discovery, wanted: str | None) -> list[ImageRecord]:
    """The records of the label file or the folder that is named, unless that is a split's name."""
    key = str(wanted).casefold()
    if wanted in (None, HELD_OUT, ALL) or distinctive(key) in (TRAIN, *HELD_OUT_SPLITS):
        return []
    whole_files, depth = found.format not in ONE_PER_IMAGE, len(found.root.parts)

    def names(record: ImageRecord) -> Iterable[str]:
        yield from [record.subset, *[record.file.stem] * whole_files]
        for path in [record.file, *record.images[:1]]:
            yield from path.parent.parts[depth:] if path.is_relative_to(found.root) else ()

    return [record for record in found.records if key in map(str.casefold, names(record))]


def _drop_copies(found: Discovery, keep: list[ImageRecord]) -> None:
    """Drop a file such as all.json if files that are named for splits have all its images."""
    if found.format in ONE_PER_IMAGE:
        return

    def images(records: list[ImageRecord]) -> set[object]:
        return {r.images[0] if r.images else stem_of(r.names[0]) for r in records if r.names}

    plain = {
        file
        for file in found.files
        if split_named(file.path.stem) and not _is_trainval(file.path.stem)
    }
    covered = images([record for file in plain for record in file.records])
    kept = {record.file for record in keep}
    found.files = [
        file
        for file in found.files
        if file in plain or file.path in kept or file.error or not images(file.records) <= covered
    ] or found.files


def _is_trainval(stem: str) -> bool:
    return bool(re.search(r"train[\W_]?val", stem, re.IGNORECASE))


def _assign(found: Discovery) -> dict[ImageRecord, set[str]]:
    """Each record's splits, from the first source that names one.

    Those are: a manifest; the label file's own word; lists such as val.txt; the label file's name
    and folders; the image's folders.
    """
    records = found.records
    paths = {record: os.path.abspath(record.images[0]) for record in records if record.images}
    declared = {record: {_subset_name(record.subset)} for record in records if record.subset}
    if found.listing:
        members = {os.path.abspath(path): own for path, own in found.listing.splits.items()}
        listed_splits = {
            r: members.get(paths.get(r) or os.path.abspath(r.names[0])) for r in records if r.names
        }
        if any(listed_splits.values()):
            return {r: listed_splits.get(r) or declared.get(r, set()) for r in records}

    members, by_name = _lists(found), _by_name(found)
    splits = {
        record: declared.get(record) or members.get(paths.get(record, "")) or by_name[record]
        for record in records
    }
    if any(own for record, own in splits.items() if _counts(record)):
        return splits
    # The folders that all the files share divide nothing, but may say what the whole is.
    shared = _shared_folder(Path(path).parent for path in paths.values())
    labels = _shared_folder(record.file.parent for record in records)
    whole = split_named(*labels[len(folder_of(found.root)) :]) or split_named(*shared[-2:])
    return {record: set(filter(None, [whole])) for record in records}


def _shared_folder(folders: Iterable[Path]) -> Folder:
    parts = [folder_of(folder) for folder in set(folders)]
    same = [len(set(names)) == 1 for names in zip(*parts, strict=False)]
    return parts[0][: [*same, False].index(False)] if parts else ()


def _by_name(found: Discovery) -> dict[ImageRecord, set[str]]:
    """The split that the names of each record's label file or image give, if any."""
    whole_files = found.format not in ONE_PER_IMAGE
    real = [file for file in found.files if any(map(_counts, file.records))]
    label_depth = len(_shared_folder(file.path.parent for file in real if file.format))
    image_folders = {image.parent for record in found.records for image in record.images[:1]}
    image_depth = len(_shared_folder(image_folders))
    of_images = {folder: split_in(*folder_of(folder)[image_depth:]) for folder in image_folders}
    label_folders = {folder: folder_of(folder) for folder in {f.path.parent for f in found.files}}
    splits = {}
    for file in found.files:
        # An image with no label file stands in for one, and has only its own folders to go by.
        names = label_folders[file.path.parent][label_depth:] if file.format or file.error else ()
        own = split_in(*names, *[file.path.stem] * whole_files)
        for record in file.records:
            by_image = of_images[record.images[0].parent] if record.images else None
            splits[record] = set(filter(None, [own or (None if file.undivided else by_image)]))
    return splits


def _lists(found: Discovery) -> dict[str, set[str]]:
    """The splits of the images that files such as ImageSets/Main/val.txt list, by absolute path."""
    labels = {
        file.path for file in found.files if any(r.annotations or r.images for r in file.records)
    }
    lists = [
        path
        for path in found.contents
        if path.suffix.lower() == ".txt" and path not in labels and split_named(path.stem)
        if path.parent.name not in _OTHER_TASKS
    ]
    lines: list[ImageRecord] = []
    for path in lists:
        try:
            names = [_LISTED_IMAGE.match(line.strip('"')) for _, line in read_lines(path)]
        except DotboostError as error:
            found.problems.append(("passed over files that cannot be read", str(error)))
            continue
        lines += [ImageRecord(path, [name[0]]) for name in names if name]
    found.locator.locate(lines, whole_files=True)
    members: dict[str, set[str]] = defaultdict(set)
    # A trainval list adds to the training split only what no other list has.
    for line in sorted(lines, key=lambda line: _is_trainval(line.file.stem)):
        if len(line.images) == 1:
            own = members[os.path.abspath(line.images[0])]
            if not (own and _is_trainval(line.file.stem)):
                own.add(str(split_named(line.file.stem)))
    found.settings += dict.fromkeys(line.file for line in lines if line.images)
    return members


def _report_rest(
    found: Discovery,
    splits: dict[ImageRecord, set[str]],
    chosen: str,
    loose: list[ImageRecord],
    loose_is_training: bool,
) -> None:
    """Say what became of the images that are in no split, or in one of an unknown purpose."""
    advice = f"(pass split= with a file's or folder's name, or {ALL}, to choose)"
    held_out = listed(sorted({name for own in splits.values() for name in own} - {chosen}))
    problem = (
        f"took the images outside {held_out} as the training split {advice}"
        if loose_is_training
        else f"left out images that are in no split {advice}"
    )
    whole_files = found.format not in ONE_PER_IMAGE
    for record in loose:
        by_image = record.images and (not whole_files or len(found.files) == 1)
        place = record.images[0].parent if by_image else record.file
        found.problems.append((problem, str(place)))
    for own in splits.values():
        if chosen not in own:
            unknown = own.difference(HELD_OUT_SPLITS)
            found.problems += [
                (f"left out images of other splits {advice}", name) for name in unknown
            ]


def _report_leak(found: Discovery, splits: dict[ImageRecord, set[str]], chosen: str) -> None:
    """Say which held-out images are training images too."""
    of_image: dict[Path, set[str]] = defaultdict(set)
    for record, own in splits.items():
        if len(record.images) == 1:
            of_image[record.images[0]] |= own
    for image, own in of_image.items():
        if {chosen, TRAIN} <= own and len(own) > 1:
            found.problems.append(
                ("found images in both the training and a held-out split", image.name)
            )

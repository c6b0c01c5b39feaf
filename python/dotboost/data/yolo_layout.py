"""YOLO's own rules: where an image's label file is, and that an image with none is a background."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from dotboost.data.formats.entries import ImageRecord, LabelFile
from dotboost.data.image_index import folder_of, images_in, with_folder_renamed
from dotboost.data.manifest import Listing
from dotboost.data.naming import split_named, stem_of
from dotboost.data.readers import ONE_PER_IMAGE, ManifestOf, read_label_file
from dotboost.io.files import walk
from dotboost.io.images import SUFFIXES

# `dotboost inspect` draws this in the working folder. It is full of objects, and no background.
CONTACT_SHEET = "dotboost-inspect.png"


def read_listed(
    listing: Listing, contents: Sequence[Path], manifest_of: ManifestOf
) -> tuple[str, list[LabelFile]]:
    """The format and the labels of a manifest's images; or nothing, if the labels are elsewhere.

    Labelled images among `contents` that it does not list are read too, so as to be reported.
    """
    listed = set(map(os.path.abspath, listing.splits))
    nearby = (path for path in contents if path.suffix.lower() in SUFFIXES)
    others = [path for path in nearby if os.path.abspath(path) not in listed]
    labels = _labels_of([*listing.splits, *others])
    files = {image: read_label_file(path, manifest_of) for image, path in labels.items()}
    formats = {files[image].format for image in listing.splits if image in files}
    format = next((name for name in ONE_PER_IMAGE if name in formats), "")
    if not format:
        return "", []
    kept = []
    for image in [*listing.splits, *others]:
        file = files.get(image)
        if image not in listing.splits and not (file and file.format == format):
            continue
        if not file and image.name == CONTACT_SHEET:
            continue
        if file and file.format != format:
            file = read_label_file(file.path, manifest_of, format)
        file = file or background(image)
        (record,) = file.records
        record.names, record.optional = [str(image)], False
        record.images = [image] if os.path.isfile(image) else []
        kept.append(file)
    used = set(map(os.path.abspath, labels.values()))
    return format, [*kept, *_orphans(listing, used, format, manifest_of)]


def _labels_of(images: list[Path]) -> dict[Path, Path]:
    """The label file of each image that has one: under "labels" for "images", or beside it."""
    places = {folder: _label_folders(folder) for folder in {image.parent for image in images}}
    labels = {}
    for image in images:
        names = f"{image.stem}.txt", f"{image.stem}.TXT"
        paths = (folder / name for folder in places[image.parent] for name in names)
        if path := next(filter(os.path.isfile, paths), None):
            labels[image] = path
    return labels


def _label_folders(images: Path) -> list[Path]:
    return [*filter(None, [with_folder_renamed(images, "images", "labels")]), images]


def _orphans(
    listing: Listing, used: set[str], format: str, manifest_of: ManifestOf
) -> Iterator[LabelFile]:
    """The label files in a split's folders that belong to no image."""
    for split, source in listing.found:
        for path in (path for folder in _label_folders(source) for path in walk(folder)):
            if path.suffix.lower() == ".txt" and os.path.abspath(path) not in used:
                file = read_label_file(path, manifest_of)
                if file.format == format:
                    file.records[0].subset = split
                    yield file


def without_labels(records: Iterable[ImageRecord], root: Path) -> Iterator[Path]:
    """The images that have no label file, in the folders of those that have."""
    labelled: dict[Path, set[str]] = defaultdict(set)
    for image in (image for record in records for image in record.images):
        labelled[image.parent].add(stem_of(image.name))
    own_split = split_named(*folder_of(root)[-1:])
    for folder, stems in labelled.items():
        # Where all splits share a folder of images, the rest of it may be another split's.
        if own_split in (None, split_named(*folder_of(folder))):
            unlabelled = (one for one in images_in(folder) if stem_of(one.name) not in stems)
            yield from (one for one in unlabelled if one.name != CONTACT_SHEET)


def background(image: Path) -> LabelFile:
    """The image stands in for the label file that it lacks."""
    problem = ("took images with no label file as backgrounds", image.name)
    file = LabelFile(image, problems=[problem])
    file.add(image.name, images=[image])
    return file

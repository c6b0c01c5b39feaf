"""Finding the label files of a data set, and the image of each label.

A manifest that lists the images decides everything. Without one, each file is known by its content.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dotboost.data.class_lists import CLASS_LIST, ClassLists, manifest_among, read_class_list
from dotboost.data.formats import box_table
from dotboost.data.formats.entries import ImageRecord, LabelFile
from dotboost.data.image_index import images_in
from dotboost.data.locating import ImageLocator
from dotboost.data.manifest import (
    YAML_SUFFIXES,
    Listing,
    Manifest,
    label_path,
    list_images,
    read_manifest,
)
from dotboost.data.naming import HELD_OUT_SPLITS, TRAIN, distinctive, split_named, stem_of
from dotboost.data.readers import FORMATS, LABEL_SUFFIXES, ONE_PER_IMAGE, read_label_file
from dotboost.errors import DotboostError, listed
from dotboost.io.files import walk
from dotboost.io.images import SUFFIXES

_NO_LABEL_FILE = "took images with no label file as backgrounds"


class NoLabelsFound(DotboostError):
    """There is no label file at all, as opposed to one that cannot be read."""


@dataclass
class Discovery:
    """The label files of every split, read, with their images looked for."""

    root: Path
    format: str
    files: list[LabelFile]
    locator: ImageLocator
    # The files in and below `root`, or none if a single label file was named.
    contents: Sequence[Path] = ()
    listing: Listing | None = None
    # The files that gave class names or splits.
    settings: list[Path] = field(default_factory=list)
    problems: list[tuple[str, str]] = field(default_factory=list)

    @property
    def records(self) -> list[ImageRecord]:
        return [record for file in self.files for record in file.records]


def discover(path: Path, images: Path | None, format: str | None) -> Discovery:
    """Read a label file, a folder of them, or the set that a manifest describes."""
    root = path if path.is_dir() else path.parent
    named = None if path.is_dir() else _named_manifest(path)
    contents = list(walk(root)) if path.is_dir() or named else None
    manifest = named or (_own_manifest(root, contents or []) if format in (None, "yolo") else None)
    class_lists, locator = ClassLists(root, manifest), ImageLocator(root, images, contents)
    found = Discovery(root, "", [], locator, contents or ())
    if manifest and manifest.sources:
        found.listing = _listing(manifest, required=bool(named) and not images, found=found)
    if found.listing and not images and format in (None, "yolo"):
        _read_listed(found, found.listing, class_lists)
    if not found.files:
        candidates = [path] if contents is None else contents
        paths = [one for one in candidates if one.suffix.lower() in LABEL_SUFFIXES or one == path]
        _read_by_content(found, paths, class_lists, format, path)
        if contents is not None and found.format == "yolo":
            _add_backgrounds(found)
            above = None if manifest else class_lists(root)
            found.listing = list_images(above) if above and above.sources else found.listing
    found.settings += class_lists.used()
    return found


def _named_manifest(path: Path) -> Manifest | None:
    if path.suffix.lower() in YAML_SUFFIXES:
        if manifest := read_manifest(path):
            return manifest
        raise NoLabelsFound(f"found no labels in {path}: a YOLO data set's file lists names")
    return read_class_list(path) if CLASS_LIST.fullmatch(path.name) else None


def _own_manifest(root: Path, contents: Sequence[Path]) -> Manifest | None:
    """The manifest at the top of a folder; or else the highest one below that lists splits."""
    levels = defaultdict(list)
    for path in contents:
        if path.suffix.lower() in YAML_SUFFIXES:
            levels[len(path.parts) - len(root.parts)].append(path)
    if top := manifest_among(levels.pop(1, [])):
        return top
    below = (manifest_among(levels[depth], with_splits=True) for depth in sorted(levels))
    return next(filter(None, below), None)


def _listing(manifest: Manifest, required: bool, found: Discovery) -> Listing | None:
    """The manifest's images, or None if it is about some other set."""
    listing = list_images(manifest)
    # Roboflow lists a test split whether or not there is one.
    lost = [written for split, written in listing.lost if split != "test"]
    lost_training = any(split == TRAIN for split, _ in listing.lost)
    if (required and (lost_training or not listing.found)) or (listing.found and lost_training):
        where = listed(lost or [written for _, written in listing.lost])
        raise DotboostError(f"{manifest.path}: cannot find {where}")
    found.problems += [(f"cannot find what {manifest.path} lists", written) for written in lost]
    return listing if listing.found else None


def _label_of(image: Path) -> Path | None:
    places = (label_path(image.parent), image.parent)
    return next(filter(os.path.isfile, (one / f"{image.stem}.txt" for one in places)), None)


def _read_listed(found: Discovery, listing: Listing, class_lists: ClassLists) -> None:
    """Read the label of each image where YOLO looks for it, if that is where the labels are."""
    known = set(map(os.path.abspath, listing.splits))
    others = [path for path in found.contents if path.suffix.lower() in SUFFIXES]
    others = [path for path in others if os.path.abspath(path) not in known]
    labels = {image: _label_of(image) for image in [*listing.splits, *others]}
    files = {path: read_label_file(path, class_lists) for path in filter(None, labels.values())}
    formats = {file.format for file in files.values()}
    if not (found_format := next((name for name in ONE_PER_IMAGE if name in formats), None)):
        return
    found.format = found_format
    for image, path in labels.items():
        if path is None and image not in listing.splits:
            continue
        file = _background(image) if path is None else files.pop(path, None)
        if file is None or (path and file.format != found.format):
            file = read_label_file(path or image, class_lists, found.format)
        record = _only_record(file)
        record.names, record.optional = [str(image)], False
        record.images = [image] if os.path.isfile(image) else []
        file.problems = file.problems if record.images else []
        found.files.append(file)
    _add_orphans(
        found, listing, set(map(os.path.abspath, filter(None, labels.values()))), class_lists
    )


def _add_orphans(
    found: Discovery, listing: Listing, used: set[str], class_lists: ClassLists
) -> None:
    """Add the labels in a split's folder that no image asked for, so that they are reported."""
    for split, source in listing.found:
        for path in walk(label_path(source)):
            if path.suffix == ".txt" and os.path.abspath(path) not in used:
                file = read_label_file(path, class_lists)
                if file.format == found.format:
                    _only_record(file).subset = split
                    found.files.append(file)


def _background(image: Path) -> LabelFile:
    file = LabelFile(image, problems=[(_NO_LABEL_FILE, image.name)])
    file.add(image.name, images=[image])
    return file


def _only_record(file: LabelFile) -> ImageRecord:
    """The record of a file that describes one image. If it is unreadable, that holds the error."""
    if not file.records:
        file.add_own_image(error=file.error)
    return file.records[0]


def _read_by_content(
    found: Discovery, paths: list[Path], class_lists: ClassLists, format: str | None, where: Path
) -> None:
    files = [read_label_file(path, class_lists) for path in paths]
    found.format = _format_of(files, format, found.locator, where)
    suffix = ONE_PER_IMAGE.get(found.format)
    ours = [file for file in files if file.format == found.format]
    folders, suffixes = {f.path.parent for f in ours}, {f.path.suffix.lower() for f in ours}
    patterns = {_without_split(file.path) for file in ours} if suffix is None else set()
    for file in files:
        if file.format == found.format:
            found.files.append(file)
        elif file.path.suffix.lower() not in suffixes or (file.format and suffix != ".txt"):
            continue
        elif suffix is not None:
            # What is not recognised may be empty or damaged. It counts if it has an image.
            among_labels = file.path.parent in folders or "labels" in file.path.parts[-3:]
            text = (
                read_label_file(file.path, class_lists, found.format) if suffix == ".txt" else file
            )
            if (text.error and among_labels) or (text.records and not file.format):
                _only_record(text).optional = True
                found.files.append(text)
        elif file.error and _without_split(file.path) in patterns:
            found.files.append(file)
        elif file.error:
            found.problems.append(("passed over files that cannot be read", str(file.error)))
    for file in (file for file in found.files if file.error and not file.records):
        add = file.add_own_image if suffix else file.add
        add(error=file.error)
    found.locator.locate(found.records, whole_files=suffix is None)


def _without_split(path: Path) -> tuple[str, ...]:
    """What a file's name shares with those of the same export's other splits."""
    words = distinctive(path.stem).split()
    return tuple(word for word in words if word not in (TRAIN, *HELD_OUT_SPLITS))


def _format_of(
    files: list[LabelFile], format: str | None, locator: ImageLocator, where: Path
) -> str:
    """The format that was named, or the only one whose files describe images that exist."""
    by_format = defaultdict(list)
    for file in files:
        by_format[file.format].append(file)
    formats = sorted(name for name in by_format if name and format in (None, name))
    if len(formats) > 1:
        formats = [name for name in formats if _has_images(by_format[name], locator)] or formats
    if len(formats) > 1:
        examples = listed(f"{name} ({by_format[name][0].path.name})" for name in formats)
        raise DotboostError(f"{where} holds labels of several formats, {examples}: pass format=")
    if formats:
        return formats[0]
    damaged = [file for file in by_format[""] if file.error]
    for file in damaged:
        if file.error and (file.path.suffix.lower() != ".txt" or len(damaged) == len(files)):
            raise file.error
    tables = any(file.path.suffix.lower() in (".csv", ".tsv") for file in files)
    hint = f" A table needs {box_table.NEEDED}." if tables else ""
    sought = format or listed(FORMATS, len(FORMATS))
    raise NoLabelsFound(f"found no labels in {where}; looked for {sought}.{hint}")


def _has_images(files: list[LabelFile], locator: ImageLocator) -> bool:
    whole_files = files[0].format not in ONE_PER_IMAGE
    records = [r for f in files for r in (f.records if whole_files else [_only_record(f)])]
    locator.locate(records, whole_files)
    damaged = whole_files and any(file.error for file in files)
    return damaged or any(record.images or record.embedded for record in records)


def _add_backgrounds(found: Discovery) -> None:
    """Add the images beside labelled ones that have no label file, as YOLO's own tools do."""
    labelled: dict[Path, set[str]] = defaultdict(set)
    for image in (image for record in found.records for image in record.images):
        labelled[image.parent].add(stem_of(image.name))
    own_split = split_named(*Path(os.path.abspath(found.root)).parts[-1:])
    for folder, stems in labelled.items():
        # Where all splits share a folder of images, the rest of it may be another split's.
        if own_split is None or own_split == split_named(*Path(os.path.abspath(folder)).parts):
            unlabelled = (one for one in images_in(folder) if stem_of(one.name) not in stems)
            found.files += map(_background, unlabelled)

"""Finding the label files of a data set, and the image of each label.

A manifest that lists the images decides everything. Without one, each file is known by its content.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dotboost.data.class_lists import CLASS_LIST, ClassLists, manifest_among, read_class_list
from dotboost.data.formats import box_table
from dotboost.data.formats.entries import ImageRecord, LabelFile, Problems
from dotboost.data.image_index import folder_of
from dotboost.data.locating import ImageLocator
from dotboost.data.manifest import YAML_SUFFIXES, Listing, Manifest, list_images, read_manifest
from dotboost.data.naming import TRAIN, distinctive, split_named
from dotboost.data.readers import FORMATS, LABEL_SUFFIXES, ONE_PER_IMAGE, read_label_file
from dotboost.data.yolo_layout import background, read_listed, without_labels
from dotboost.errors import DotboostError, listed
from dotboost.io.files import walk

UNREADABLE = "passed over files that cannot be read"


class NoLabelsFound(DotboostError):
    """There is no label file at all, as opposed to one that cannot be read."""


@dataclass
class Discovery:
    """The label files of every split, read, with their images looked for."""

    root: Path
    locator: ImageLocator
    # The files in and below `root`, or none if a single label file was named.
    contents: Sequence[Path]
    format: str = ""
    files: list[LabelFile] = field(default_factory=list)
    listing: Listing | None = None
    # The files that gave class names or splits.
    settings: list[Path] = field(default_factory=list)
    problems: Problems = field(default_factory=list)

    @property
    def records(self) -> list[ImageRecord]:
        return [record for file in self.files for record in file.records]

    @property
    def one_per_image(self) -> bool:
        return self.format in ONE_PER_IMAGE


def discover(path: Path, images: Path | None, format: str | None) -> Discovery:
    """Read a label file, a folder of them, or the set that a manifest describes."""
    root = path if path.is_dir() else path.parent
    named = None if path.is_dir() else _named_manifest(path)
    contents = list(walk(root)) if path.is_dir() or named else None
    found = Discovery(root, ImageLocator(root, images, contents), contents or ())
    may_be_yolo = format in (None, "yolo")
    manifest = named or (_own_manifest(root, found.contents) if may_be_yolo else None)
    class_lists = ClassLists(root, manifest)
    if manifest and manifest.sources:
        found.listing = list_images(manifest, images)
        _check_listing(found.listing, bool(named and not images), found.problems)
    if found.listing and found.listing.found and may_be_yolo and not images:
        found.format, found.files = read_listed(found.listing, found.contents, class_lists)
    if not found.files:
        paths = [one for one in found.contents if one.suffix.lower() in LABEL_SUFFIXES]
        files = [
            read_label_file(one, class_lists) for one in (paths if contents is not None else [path])
        ]
        found.format = _format_of(files, format, found.locator, path)
        found.files = _files_of_format(files, found, class_lists)
        found.locator.locate(found.records, found.one_per_image)
        if contents is not None and found.format == "yolo":
            found.files += map(background, without_labels(found.records, root))
            # A manifest above the folder still says which of its images are in which split.
            if not manifest and (above := class_lists(root)):
                found.listing = list_images(above, images)
        elif contents is not None and found.one_per_image:
            left_out = without_labels(found.records, root)
            found.problems += [("left out images with no label file", x.name) for x in left_out]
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


def _check_listing(listing: Listing, required: bool, problems: Problems) -> None:
    """Refuse or report what a manifest lists in vain. If that is all, it may be another set's."""
    path = listing.manifest.path
    lost_training = [written for split, written in listing.lost if split == TRAIN]
    if lost_training if listing.found else required:
        lost = listed(lost_training or [written for _, written in listing.lost])
        raise DotboostError(f"{path}: cannot find the images of {lost}")
    # Roboflow lists a test split whether or not there is one.
    problem = f"cannot find some images that {path} lists"
    problems += [(problem, written) for split, written in listing.lost if split != "test"]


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
    errors = [(file.path.suffix.lower(), file.error) for file in by_format[""] if file.error]
    for suffix, error in errors:
        if suffix != ".txt":
            raise error
    tables = any(file.path.suffix.lower() in (".csv", ".tsv") for file in files)
    hint = f" A table needs {box_table.NEEDED}." if tables else ""
    hint += "".join(f" {error}." for _, error in errors[:1])
    sought = format or listed(FORMATS, len(FORMATS))
    raise NoLabelsFound(f"found no labels in {where}; looked for {sought}.{hint}")


def _has_images(files: list[LabelFile], locator: ImageLocator) -> bool:
    """Whether these files of one format have an image, or are too damaged to tell."""
    records = [record for file in files for record in file.records]
    locator.locate(records, files[0].format in ONE_PER_IMAGE)
    return any(record.exists for record in records)


def _files_of_format(
    files: list[LabelFile], found: Discovery, class_lists: ClassLists
) -> list[LabelFile]:
    """The files of the chosen format, and those that are too empty or damaged to have a format.

    A damaged file counts if it lies where the others do, or is named as they are, but for its
    split. Any other is a stray.
    """

    def pattern(path: Path) -> tuple[str, ...]:
        names = folder_of(path.parent) if found.one_per_image else distinctive(path.stem).split()
        return (*(name for name in names if not split_named(name)), path.suffix.lower())

    ours = [file for file in files if file.format == found.format]
    examples = {file.path.parent: file.path for file in ours}.values()
    patterns = set(map(pattern, examples if found.one_per_image else (f.path for f in ours)))
    suffixes, is_text = {one[-1] for one in patterns}, ONE_PER_IMAGE.get(found.format) == ".txt"
    for file in files:
        if file.format == found.format or file.path.suffix.lower() not in suffixes:
            continue
        among_ours = pattern(file.path) in patterns
        if is_text:
            text = read_label_file(file.path, class_lists, found.format)
            text.records[0].optional = True
            in_labels = "labels" in file.path.parts[max(0, len(found.root.parts) - 1) :]
            ours += [text] if among_ours or in_labels or not text.error else []
        elif file.error and not file.format:
            if among_ours:
                ours.append(file)
                file.fail(file.error, found.one_per_image)
            else:
                found.problems.append((UNREADABLE, str(file.error)))
    order = {file.path: index for index, file in enumerate(files)}
    return sorted(ours, key=lambda file: order[file.path])

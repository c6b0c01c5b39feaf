"""From a label file or a folder to samples: choose a split, read it, find and fit its images."""

import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from dotboost.arrays import Floats
from dotboost.data import splits
from dotboost.data.discovery import LABEL_SUFFIXES, ONE_PER_IMAGE, READERS, LabelFile, recognise
from dotboost.data.formats import yolo
from dotboost.data.formats.documents import read_lines
from dotboost.data.formats.entries import Entry, Reading, blamed_on, points
from dotboost.data.locating import ImageLocator, stem_of
from dotboost.data.sample import EVERY_CLASS, Label, Sample, ordered_classes
from dotboost.errors import DotboostError, DotboostWarning, check_choice, listed
from dotboost.io.files import walk
from dotboost.io.headers import read_header
from dotboost.io.images import SUFFIXES


class Imported(NamedTuple):
    samples: list[Sample]
    class_names: list[str]
    split: str | None
    has_held_out: bool


def import_labels(
    path: Path, images: Path | None, wanted: str | None, format: str | None
) -> Imported:
    for given in filter(None, (path, images)):
        if not os.path.exists(given):
            raise DotboostError(f"cannot read {given}: there is no such file or folder")
    if format is not None:
        check_choice("format", format, tuple(READERS))
    # A YOLO export is often named by its data.yaml.
    path = path.parent if yolo.NAME_FILES.fullmatch(path.name) else path
    root = path if path.is_dir() else path.parent
    everything = list(walk(path)) if path.is_dir() else [path]
    named = [file for file in everything if file.suffix.lower() in LABEL_SUFFIXES or file == path]
    found = recognise(named, everything, format, path)
    files, split, present = (
        _files_of_split(found, root, wanted) if path.is_dir() else (found, None, set())
    )

    reading = Reading(
        classes=yolo.class_names(files[0].path.parent) if files[0].format == "yolo" else []
    )
    for file in files:
        with blamed_on(file.path):
            READERS[file.format](file.path, file.content, reading)
    locator, located = ImageLocator(root, images), []
    for entry in reading.entries:
        with blamed_on(entry.file):
            located.append((locator.find(entry.names, entry.file, split), entry))
    if files[0].format == "yolo":
        located += _unlabelled(located, found, reading) if path.is_dir() else []
    if split is None:
        located, split, present = _images_of_split(located, everything, root, wanted)
    samples, names = _samples(_merged(located), reading)

    problems = defaultdict(list)
    for problem, place in reading.problems:
        problems[problem].append(place)
    for problem, places in problems.items():
        warnings.warn(
            f"{problem}, {len(places)} in all: {listed(places)}", DotboostWarning, stacklevel=3
        )
    return Imported(samples, names, split, len(present) > 1)


def _files_of_split(
    files: list[LabelFile], root: Path, wanted: str | None
) -> tuple[list[LabelFile], str | None, set[str]]:
    """The label files of one split, if their names or folders say which they belong to."""
    whole = files[0].format not in ONE_PER_IMAGE

    def split_of(file: LabelFile) -> str | None:
        return (splits.split_in([file.path.stem]) if whole else None) or splits.split_of_folders(
            file.path.relative_to(root)
        )

    def with_stem(stem: object) -> list[LabelFile]:
        return [file for file in files if whole and file.path.stem.lower() == str(stem).lower()]

    own = list(map(split_of, files))
    present = set(filter(None, own))
    if with_stem(wanted):
        return with_stem(wanted), wanted, present
    if not present:
        return files, None, present
    chosen = splits.choose(present, wanted, root)
    return (
        with_stem(chosen)
        or [file for file, name in zip(files, own, strict=True) if name == chosen],
        chosen,
        present,
    )


def _images_of_split(
    located: list[tuple[Path, Entry]], everything: Sequence[Path], root: Path, wanted: str | None
) -> tuple[list[tuple[Path, Entry]], str | None, set[str]]:
    """The images of one split, if lists such as val.txt or their own folders say which."""
    members: dict[str, str] = {}
    for file in sorted(everything, key=lambda file: file.stem.lower() != "trainval"):
        name = splits.split_named(file.stem)
        if (
            name
            and file.suffix.lower() == ".txt"
            and file.parent.name not in ("Layout", "Segmentation", "Action")
        ):
            members |= {stem_of(line): name for _, line in read_lines(file)}
    own = [members.get(stem_of(image.name)) for image, _ in located]
    if not any(own):
        own = [splits.split_of_folders(Path(os.path.relpath(image, root))) for image, _ in located]
    present = set(filter(None, own))
    # Labels that were chosen as a whole are all wanted, wherever their images happen to lie.
    if wanted is None and len(present) < 2:
        return located, None, present
    chosen = splits.choose(present, wanted, root)
    return (
        [pair for pair, name in zip(located, own, strict=True) if name == chosen],
        chosen,
        present,
    )


def _unlabelled(
    located: list[tuple[Path, Entry]], files: list[LabelFile], reading: Reading
) -> list[tuple[Path, Entry]]:
    """YOLO's images that have no label file, which its own tools take as backgrounds."""
    taken = {stem_of(file.path.stem) for file in files if file.content}
    used = {(image.parent, stem_of(image.name)) for image, _ in located}
    beside = (
        path
        for folder in sorted({folder for folder, _ in used})
        for path in sorted(folder.iterdir())
    )
    images = [path for path in beside if path.suffix.lower() in SUFFIXES and path.name[0] != "."]
    one_folder = (
        len({file.path.parent for file in files}) > len({folder for folder, _ in used}) == 1
    )
    extra = [
        i
        for i in images
        if (i.parent, stem_of(i.name)) not in used and not (one_folder and stem_of(i.name) in taken)
    ]
    reading.problems += [
        ("took images with no label file as backgrounds", image.name) for image in extra
    ]
    return [(image, Entry(image, [])) for image in extra]


def _merged(located: list[tuple[Path, Entry]]) -> dict[Path, Entry]:
    """One entry per image. A file may speak of an image twice, but two files may not disagree."""
    merged: dict[Path, Entry] = {}
    for image, entry in located:
        if (first := merged.setdefault(image, entry)) is not entry:
            if first.file != entry.file and (first.marks or entry.marks):
                raise DotboostError(
                    f"{first.file} and {entry.file} both label {image}: name the one to read"
                )
            first.marks += entry.marks
            first.negatives += entry.negatives
            first.complete &= entry.complete
            first.unlabelled_classes &= entry.unlabelled_classes
    return merged


def _tidied(name: str) -> str:
    return normalize("NFC", " ".join(name.split()))


def _spellings(entries: Iterable[Entry], reading: Reading) -> dict[str, str]:
    """Each class name as written, and its commonest spelling.

    Case does part single letters, and names that the file itself lists as classes.
    """
    counts = Counter(mark.name for entry in entries for mark in entry.marks)
    declared, commonest, spelling = set(reading.classes), dict[str, str](), {}
    for written in (name for name, _ in counts.most_common() if name is not None):
        name = _tidied(written)
        key = name if len(name) == 1 or written in declared else normalize("NFKC", name).casefold()
        spelling[written] = commonest.setdefault(key, name)
        if spelling[written] != name:
            reading.problems.append(
                ("merged spellings of a class", f"{name} as {spelling[written]}")
            )
    return spelling


def _samples(entries: dict[Path, Entry], reading: Reading) -> tuple[list[Sample], list[str]]:
    spelling = _spellings(entries.values(), reading)
    used = set(spelling.values())
    names = [name for name in dict.fromkeys(map(_tidied, reading.classes)) if name in used]
    names += sorted(used - set(names)) if names else ordered_classes(used)
    places = {name: index for index, name in enumerate(names)}
    ids: dict[str | None, int] = {written: places[name] for written, name in spelling.items()}
    samples = []
    for image, entry in entries.items():
        corners = [points(mark.box) for mark in entry.marks]
        place = _placing(image, entry, np.array(corners).reshape(-1, 2), reading)
        labels = []
        for mark, pair in zip(entry.marks, corners, strict=True):
            outline = mark.outline and [place(polygon) for polygon in mark.outline]
            box = np.sort(place(pair), axis=0) if (pair[0] <= pair[1]).all() else place(pair)
            labels.append(
                Label(
                    box.ravel(),
                    ids.get(mark.name, EVERY_CLASS),
                    mark.ignored,
                    outline,
                    mark.metadata,
                )
            )
        unlabelled = frozenset(ids[name] for name in entry.unlabelled_classes if name in ids)
        negatives = np.sort(place(points(entry.negatives)).reshape(-1, 2, 2), axis=1).reshape(-1, 4)
        samples.append(Sample(image, labels, str(image), entry.complete, unlabelled, negatives))
    return samples, names


def _placing(
    image: Path, entry: Entry, corners: Floats, reading: Reading
) -> Callable[[Floats], Floats]:
    """The map from an entry's coordinates to the pixels of its image as it is shown."""
    zoom = np.ones(2)
    if (entry.marks or entry.negatives) and (entry.relative or min(entry.size) > 0):
        header = read_header(image)
        if entry.relative:
            zoom = np.array(header.upright_size, float)
        elif entry.size != header.upright_size and entry.size == header[:2]:
            return lambda some: header.turned_upright(some).astype(np.float32)
        elif entry.size == header.upright_size[::-1] != header.upright_size:
            reading.problems.append(("trusted images whose recorded sides are swapped", image.name))
        # Boxes that do not fit the recorded size show that it is the size that is wrong.
        elif entry.size != header.upright_size and (corners <= np.add(entry.size, 2)).all():
            zoom = np.divide(header.upright_size, np.maximum(1, entry.size))
            reading.problems.append(
                ("scaled the boxes of images that were resized after labelling", image.name)
            )
    return lambda some: (some * zoom).astype(np.float32)

"""Finding the image that a label names, though its path is stale or its extension wrong.

Folders are paired, not files. The labels that name one folder form a group, and the group gets the
image folders that correspond to it. An image that is not in those is missing, whatever other
folders hold.
"""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dotboost.data.formats.entries import ANY_SUFFIX, ImageRecord
from dotboost.data.image_index import Folder, ImageIndex, folder_of, images_in, surroundings
from dotboost.data.naming import (
    distinctive_names,
    split_in,
    split_named,
    stem_and_suffix,
    stem_of,
)
from dotboost.io.images import SUFFIXES, image_files

_MASK_FOLDER = re.compile(r"mask|segmentation", re.IGNORECASE)


class _Place(NamedTuple):
    """Where some labels say that their images are."""

    label_folder: Path
    written_folder: str
    # What may tell folders apart: a table's split, or the stem of a label file of many images.
    hint: str


@dataclass
class _Pairing:
    """The image folders of a group of labels."""

    folders: set[Folder] = field(default_factory=set)
    # How many names in the folders' paths the labels account for, and whether they mirror them.
    # Where two groups want one folder, the lesser claim yields.
    claim: tuple[int, bool] = (0, False)
    # True if both sides have a name that the other lacks, as "cam1" and "cam2" do.
    renamed: bool = False


class ImageLocator:
    """Looks in the folder of images if one is given; or else in `root`, and then around it."""

    def __init__(self, root: Path, images: Path | None, below: Sequence[Path] | None) -> None:
        """`below` holds the files in and below `root`, if they have been listed already."""
        self._root, self._images, self._below = root, images, below
        self._index, self._searched = ImageIndex(), False

    def locate(self, records: Sequence[ImageRecord], one_per_image: bool) -> None:
        """Set each record's `images`. A later name is tried only for images that are still free."""
        names = {record: record.names[0] for record in records if record.names}
        found = self._find(names, one_per_image)
        for rank in range(1, max((len(record.names) for record in names), default=0)):
            retried = {r: r.names[rank] for r in names if not found[r] and rank < len(r.names)}
            if any(self._index.folders_with.get(stem_of(name)) for name in retried.values()):
                taken = {image for images in found.values() for image in images}
                second = self._find(names | retried, one_per_image)
                found |= {r: second[r] for r in retried if taken.isdisjoint(second[r])}
        for record in names:
            record.images = found[record]

    def _find(
        self, names: dict[ImageRecord, str], one_per_image: bool
    ) -> dict[ImageRecord, list[Path]]:
        found = {record: self._as_written(record, name) for record, name in names.items()}
        if all(found.values()):
            return found
        groups: dict[_Place, list[ImageRecord]] = defaultdict(list)
        for record, name in names.items():
            written = name.replace("\\", "/").rpartition("/")[0]
            hint = record.subset or ("" if one_per_image else record.file.stem)
            groups[_Place(record.file.parent, written, hint)].append(record)
        self._search({stem_of(name) for record in names for name in record.names}, list(groups))
        pairings = [
            self._pair(place, {stem_of(names[r]) for r in groups[place]}) for place in groups
        ]
        _settle(pairings)
        for records, pairing in zip(groups.values(), pairings, strict=True):
            for record in records:
                found[record] = found[record] or self._fitting(record, names[record], pairing)
        return _without_stand_ins(found, names)

    def _as_written(self, record: ImageRecord, name: str) -> list[Path]:
        if stem_and_suffix(name)[1].lower() not in SUFFIXES:
            return []
        path = (self._images or record.file.parent) / name.replace("\\", "/")
        # Beyond a symbolic link, ".." does not lead to where it seems to.
        return [Path(one) for one in (os.path.normpath(path), path) if os.path.isfile(one)][:1]

    def _written_folder(self, place: _Place) -> Path:
        return Path(os.path.normpath((self._images or place.label_folder) / place.written_folder))

    def _search(self, stems: set[str], places: list[_Place]) -> None:
        """Index the images, in wider places until some of them have one of these stems."""
        if not self._searched:
            self._searched = True
            if self._images or self._below is None:
                self._index.add(image_files(self._images or self._root))
            else:
                self._index.add(path for path in self._below if path.suffix.lower() in SUFFIXES)
        for folder in {self._written_folder(place) for place in places if place.written_folder}:
            if folder_of(folder) not in self._index.files:
                self._index.add(images_in(folder))
        wider = surroundings(self._root) if self._images is None else iter(())
        while stems.isdisjoint(self._index.stems_below[()]):
            if (images := next(wider, None)) is None:
                break
            if any(stem_of(image.name) in stems for image in images):
                self._index.add(images)

    def _pair(self, place: _Place, stems: set[str]) -> _Pairing:
        """The folders of a group: the one it names, or its mirror image, or those most like it."""
        index, written = self._index, distinctive_names(place.written_folder.split("/"))
        if written and os.path.isdir(direct := self._written_folder(place)):
            return _Pairing({folder_of(direct)}, (len(distinctive_names(folder_of(direct))), True))
        scope, label_names = self._scope(place.label_folder, stems)
        own, depth = label_names + written, len(distinctive_names(scope))
        # A path that was written before the set was split says less than the label file's name.
        split = split_named(*label_names) or (
            None if split_in(place.hint) else split_named(*written)
        )

        def in_our_split(names: tuple[str, ...]) -> bool:
            return split is None or split_named(*names) in (None, split)

        for names in (own[start:] for start in range(len(own))):
            if in_our_split(names) and (
                folders := index.holding(index.by_path[scope, names], stems)
            ):
                return _Pairing(folders, (depth + len(names), True))

        # Labels and images that are given apart have only their folders' own names in common.
        outer = folder_of(place.label_folder)[-2:] if self._images else ()
        hints = distinctive_names([*filter(split_named, outer), place.hint])
        folders, shared = self._most_alike(scope, own, hints, stems)
        below = {folder: distinctive_names(folder[len(scope) :]) for folder in folders}
        folders = {folder for folder in folders if in_our_split(below[folder])}
        expected = {folder for folder in folders if set(below[folder]) <= {*own, *hints}}
        folders = expected or {f for f in folders if not _MASK_FOLDER.search(f[-1])} or folders
        return _Pairing(folders, (depth + shared, False), not expected and shared < len(own))

    def _scope(self, label_folder: Path, stems: set[str]) -> tuple[Folder, tuple[str, ...]]:
        """The folder to look in and no further, and the names of the labels' folders below it.

        It is the nearest folder above the labels that has any of their images.
        """
        labels = folder_of(label_folder)
        if self._images:
            return folder_of(self._images), distinctive_names(labels[len(folder_of(self._root)) :])
        above = (labels[:depth] for depth in range(len(labels), 0, -1))
        scope = next((f for f in above if not stems.isdisjoint(self._index.stems_below[f])), ())
        return scope, distinctive_names(labels[len(scope) :])

    def _most_alike(
        self, scope: Folder, names: tuple[str, ...], hints: tuple[str, ...], stems: set[str]
    ) -> tuple[set[Folder], int]:
        """The folders that have most of these names, innermost first, and how many they have."""
        index = self._index
        folders, shared = index.below[scope], 0
        for name in reversed(names):
            if narrower := folders & index.by_name[scope, name]:
                folders, shared = narrower, shared + 1
        for name in hints[-1:]:
            folders = folders & index.by_name[scope, name] or folders
        if split := split_in(*hints) or split_in(*names):
            folders = folders & index.by_split[scope, split] or folders
        if holding := index.holding(folders, stems):
            return holding, shared
        # A folder with no name of its own, such as "images", is open to all.
        return index.holding(index.by_path[scope, ()], stems), 0

    def _fitting(self, record: ImageRecord, name: str, pairing: _Pairing) -> list[Path]:
        """The files of this stem in the paired folders; of several, those most like the name."""
        key, (stem, suffix) = stem_of(name), stem_and_suffix(name)
        folders = sorted(pairing.folders & self._index.folders_with.get(key, set()))
        files = [file for folder in folders for file in self._index.files[folder][key]]
        if len(files) > 1:
            files = [file for file in files if file.suffix.lower() == suffix.lower()] or files
            files = [file for file in files if file.stem == stem] or files
            files = [file for file in files if file.parent == record.file.parent] or files
        return files


def _settle(pairings: list[_Pairing]) -> None:
    """Leave each folder to the groups with the best claim to it."""
    best: dict[Folder, tuple[int, bool]] = {}
    for pairing in pairings:
        for folder in pairing.folders:
            best[folder] = max(best.get(folder, pairing.claim), pairing.claim)
    # If some folders kept their names, one of another name is another folder, not a renamed one.
    names_kept = any(pairing.claim[1] for pairing in pairings)
    for pairing in pairings:
        refused = pairing.renamed and names_kept
        pairing.folders = {f for f in pairing.folders if best[f] == pairing.claim and not refused}


def _without_stand_ins(
    found: dict[ImageRecord, list[Path]], names: dict[ImageRecord, str]
) -> dict[ImageRecord, list[Path]]:
    """Where one label file's "a.jpg" and "a.png" lead to one image, only the true name keeps it."""
    rivals: dict[tuple[Path, Path], list[ImageRecord]] = defaultdict(list)
    for record, images in found.items():
        if len(images) == 1:
            rivals[record.file, images[0]].append(record)
    for (_, image), records in rivals.items():
        if len(records) > 1:
            actual = distinctive_names(folder_of(image.parent))
            spellings = {record: _spelling(names[record], image) for record in records}
            ranks = {
                spelling: (actual[len(actual) - len(spelling[0]) :] == spelling[0], spelling[1])
                for spelling in spellings.values()
            }
            best = max(ranks.values())
            winners = [spelling for spelling in ranks if ranks[spelling] == best]
            found |= {record: [] for record in records if [spellings[record]] != winners}
    return found


def _spelling(name: str, image: Path) -> tuple[tuple[str, ...], bool]:
    """The distinctive folders in a written name, and whether its extension fits this image."""
    folders = name.replace("\\", "/").split("/")[:-1]
    fits = stem_and_suffix(name)[1].lower() in ("", ANY_SUFFIX, image.suffix.lower())
    return distinctive_names(folders), fits

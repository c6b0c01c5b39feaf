"""The images near some labels, indexed so that each look-up takes constant time."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from dotboost.data.naming import distinctive_names, split_in, stem_of
from dotboost.io.images import SUFFIXES, image_files

# The parts of an absolute path.
Folder: TypeAlias = tuple[str, ...]
_IMAGE_FOLDER = re.compile(r"image|img|photo|picture|frame|raw", re.IGNORECASE)


def folder_of(path: Path) -> Folder:
    return Path(os.path.abspath(path)).parts


def with_folder_renamed(path: Path, old: str, new: str) -> Path | None:
    """The path with `new` for its last folder called `old`, if it has one."""
    parts = path.parts if old in path.parts else folder_of(path)
    if old not in parts:
        return None
    at = len(parts) - 1 - parts[::-1].index(old)
    return Path(*parts[:at], new, *parts[at + 1 :])


class ImageIndex:
    """Images by folder and stem; and folders by each ancestor, and by their names below it."""

    def __init__(self) -> None:
        self.files: dict[Folder, dict[str, list[Path]]] = {}
        self.folders_with: dict[str, set[Folder]] = defaultdict(set)
        self.stems_below: dict[Folder, set[str]] = defaultdict(set)
        self.below: dict[Folder, set[Folder]] = defaultdict(set)
        # By all the distinctive names below the ancestor; by any one of them; and by split.
        self.by_path: dict[tuple[Folder, tuple[str, ...]], set[Folder]] = defaultdict(set)
        self.by_name: dict[tuple[Folder, str], set[Folder]] = defaultdict(set)
        self.by_split: dict[tuple[Folder, str | None], set[Folder]] = defaultdict(set)

    def add(self, images: Iterable[Path]) -> None:
        """Add whole folders of images. A folder that is known already is left as it is."""
        by_parent: dict[Path, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
        for image in images:
            by_parent[image.parent][stem_of(image.name)].append(image)
        for parent, files in by_parent.items():
            if (folder := folder_of(parent)) not in self.files:
                self._add_folder(folder, dict(files))

    def _add_folder(self, folder: Folder, files: dict[str, list[Path]]) -> None:
        self.files[folder] = files
        for stem in files:
            self.folders_with[stem].add(folder)
        for depth in range(len(folder) + 1):
            ancestor, names = folder[:depth], distinctive_names(folder[depth:])
            self.stems_below[ancestor].update(files)
            self.below[ancestor].add(folder)
            self.by_path[ancestor, names].add(folder)
            self.by_split[ancestor, split_in(*names)].add(folder)
            for name in names:
                self.by_name[ancestor, name].add(folder)

    def holding(self, folders: set[Folder], stems: set[str]) -> set[Folder]:
        """Those of the folders that hold any of these stems, found from the smaller side."""
        holders = [self.folders_with[stem] for stem in stems if stem in self.folders_with]
        if sum(map(len, holders)) < len(folders):
            return folders & set[Folder]().union(*holders)
        return {one for one in folders if not self.files.get(one, {}).keys().isdisjoint(stems)}


def images_in(folder: Path) -> list[Path]:
    """The images in this very folder, or none if it cannot be listed."""
    return [path for path in _listing(folder) if path.suffix.lower() in SUFFIXES]


def surroundings(root: Path) -> Iterator[list[Path]]:
    """The images in ever wider places around the labels, none far into unrelated folders."""
    whole = Path(os.path.abspath(root))
    nearest = [folder for folder in whole.parents[:2] if folder.name]
    if mirror := with_folder_renamed(whole, "labels", "images"):
        yield image_files(mirror)
    for parent in nearest:
        named = (folder for folder in _listing(parent) if _IMAGE_FOLDER.search(folder.name))
        yield [image for folder in named for image in image_files(folder)]
    for parent in nearest[:1]:
        yield [image for folder in [parent, *_listing(parent)] for image in images_in(folder)]


def _listing(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if path.name[0] != ".")
    except (OSError, ValueError):
        return []

"""Finding the image that a label file names, though its path is stale or its extension wrong."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path, PurePath, PureWindowsPath
from unicodedata import normalize

from dotboost.data.splits import split_of_folders
from dotboost.errors import DotboostError, listed
from dotboost.io.images import SUFFIXES, image_files

_IMAGE_FOLDER = re.compile(r"image|img|photo|picture|frame|raw", re.IGNORECASE)
_MASK_FOLDER = re.compile(r"mask|segmentation", re.IGNORECASE)


def stem_of(name: str) -> str:
    """A file's name without folders, image extension, case, or a system's form of accents."""
    path = PureWindowsPath(name)
    return normalize("NFC", path.stem if path.suffix.lower() in SUFFIXES else path.name).casefold()


class ImageLocator:
    """Looks in the folder of images if one is given; or else in `root`, and then around it."""

    def __init__(self, root: Path, images: Path | None) -> None:
        self._root, self._images = root, images
        self._index = cache(self._indexed)

    def _rings(self) -> Iterator[Iterable[Path]]:
        """Ever wider sets of files. None reaches far into folders that may be unrelated."""
        yield image_files(self._images or self._root)
        if self._images is None:
            parents = Path(os.path.abspath(self._root)).parents[:2]
            for parent in parents:
                yield (
                    file
                    for folder in _folders(parent)
                    if _IMAGE_FOLDER.search(folder.name)
                    for file in image_files(folder)
                )
            for parent in parents[:1]:
                yield (file for folder in [parent, *_folders(parent)] for file in _listing(folder))

    def _indexed(self, ring: int) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for number, files in enumerate(self._rings()):
            for path in files if number == ring else ():
                if path.suffix.lower() in SUFFIXES:
                    index[stem_of(path.name)].append(path)
        return index

    def find(self, names: list[str], label_file: Path, split: str | None) -> Path:
        written = [PureWindowsPath(name) for name in names if name]
        exact = (self._images or label_file.parent) / written[0].as_posix() if written else None
        if exact and exact.suffix.lower() in SUFFIXES and os.path.isfile(exact):
            return (
                Path(os.path.normpath(exact)) if os.path.isfile(os.path.normpath(exact)) else exact
            )
        for name in written:
            for ring in range(4):
                if files := self._index(ring).get(stem_of(name.name)):
                    return _best(files, name, Path(os.path.abspath(label_file)), split)
        where = f"in {self._images}" if self._images else f"near {self._root}: pass images="
        raise DotboostError(f"cannot find the image {names[0]} {where}")


def _listing(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if path.name[0] != ".")
    except OSError:
        return []


def _folders(parent: Path) -> list[Path]:
    return [path for path in _listing(parent) if os.path.isdir(path)]


def _best(files: list[Path], written: PurePath, label_file: Path, split: str | None) -> Path:
    """Of several files with one stem, the one whose place agrees most with what is known."""

    def shared(ours: Iterable[str], theirs: Iterable[str]) -> int:
        same = [a.casefold() == b.casefold() for a, b in zip(ours, theirs, strict=False)]
        return [*same, False].index(False)

    def agreement(path: Path) -> tuple[int, ...]:
        folders = Path(os.path.abspath(path)).parent.parts
        return (
            shared(folders[::-1], written.parent.parts[::-1]),
            split is not None and split_of_folders(path) == split,
            not _MASK_FOLDER.search(folders[-1]),
            shared(folders, label_file.parent.parts),
            shared(folders[::-1], label_file.parent.parts[::-1]),
            path.suffix.lower() == written.suffix.lower(),
            bool(_IMAGE_FOLDER.search(folders[-1])),
        )

    merits = list(map(agreement, files)) if len(files) > 1 else [()]
    best = [path for path, merit in zip(files, merits, strict=True) if merit == max(merits)]
    if len(best) > 1:
        raise DotboostError(
            f"the image {written.name} could be any of {listed(best)}: pass images="
        )
    return best[0]

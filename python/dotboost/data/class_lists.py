"""Finding the file that names the classes of YOLO's labels."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from dotboost.data.formats import yolo
from dotboost.data.formats.documents import MOST_BYTES, read_lines
from dotboost.data.manifest import YAML_SUFFIXES, Manifest, list_images, read_manifest
from dotboost.errors import DotboostError, listed
from dotboost.io.files import read_file

CLASS_LIST = re.compile(r"(_|predefined_)?classes\.txt|labels\.txt|.*\.(names|labels)", re.I)
_USUAL_STEMS = ("data", "dataset")
# How many folders above the labels' own are searched, even outside the folder that is loaded.
_LEVELS_UP = 2


def manifest_among(files: Iterable[Path], with_splits: bool = False) -> Manifest | None:
    """The one manifest that counts among these files: data.yaml, or else one whose images exist."""
    paths = [path for path in files if path.suffix.lower() in YAML_SUFFIXES]
    usual = [path for path in paths if path.stem.lower() in _USUAL_STEMS]
    manifests = list(filter(None, map(read_manifest, usual))) or list(
        filter(None, map(_if_manifest, paths))
    )
    manifests = [one for one in manifests if one.sources or not with_splits]
    if len(manifests) > 1:
        manifests = [one for one in manifests if list_images(one).splits] or manifests
    meanings = {repr((one.path.parent, one.names, one.base, one.sources)) for one in manifests}
    if len(meanings) > 1:
        paths = [one.path for one in manifests]
        raise DotboostError(f"each of {listed(paths)} describes a data set: name the one to read")
    return next(iter(manifests), None)


def _if_manifest(path: Path) -> Manifest | None:
    """A manifest, or None for any other YAML file, however broken."""
    try:
        return read_manifest(path)
    except DotboostError:
        if os.path.isfile(path) and re.search(rb"^names\s*:", read_file(path, MOST_BYTES), re.M):
            raise
        return None


class ClassLists:
    """The nearest manifest or list of names to each folder of labels, read once."""

    def __init__(self, root: Path, chosen: Manifest | None) -> None:
        self._root, self._chosen = root, chosen
        self._found: dict[Path, Manifest | DotboostError | None] = {}

    def __call__(self, folder: Path) -> Manifest | None:
        if self._chosen and self._chosen.names:
            return self._chosen
        depth = len(folder.parts) - len(self._root.parts)
        whole = folder.absolute() if len(folder.parts) < _LEVELS_UP else folder
        for parent in [whole, *whole.parents][: 1 + max(depth, _LEVELS_UP)]:
            if parent not in self._found:
                try:
                    self._found[parent] = _names_in(parent)
                except DotboostError as error:
                    self._found[parent] = error
            if isinstance(found := self._found[parent], DotboostError):
                raise found.with_traceback(None)
            if found:
                return found
        return None

    def used(self) -> list[Path]:
        """The files that gave names."""
        found = [self._chosen, *self._found.values()]
        paths = (one.path for one in found if isinstance(one, Manifest))
        # One file may have been reached by a relative path and by a whole one.
        longest_first = sorted(paths, key=lambda path: -len(path.parts))
        return sorted({path.absolute(): path for path in longest_first}.values())


def _names_in(folder: Path) -> Manifest | None:
    try:
        files = sorted(path for path in folder.iterdir() if path.name[0] != ".")
    except OSError:
        return None
    if (manifest := manifest_among(files)) and manifest.names:
        return manifest
    for path in (path for path in files if CLASS_LIST.fullmatch(path.name) and path.is_file()):
        if manifest := read_class_list(path):
            return manifest
    return None


def read_class_list(path: Path) -> Manifest | None:
    """The names in a file that has one to a line, unless it is the labels of an image so named."""
    names = [line for _, line in read_lines(path, comments=False)]
    return Manifest(path, names) if names and not yolo.LINE.fullmatch(names[0]) else None

"""Finding the image that a label file names, though its path is stale or its extension wrong."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path, PureWindowsPath

from dotboost.data.images import SUFFIXES, image_files
from dotboost.errors import DotboostError, listed


class ImageLocator:
    """Looks for images in one folder and below it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for path in image_files(self._folder):
            files[path.stem.casefold()].append(path)
        return files

    def find(self, written: str) -> Path:
        # A Windows path splits at either kind of slash.
        name = PureWindowsPath(written)
        exact = self._folder / name.as_posix()
        if exact.is_file():
            return exact
        stem = name.stem if name.suffix.lower() in SUFFIXES else name.name
        files = self._by_stem.get(stem.casefold())
        if not files:
            raise DotboostError(f"cannot find the image {written} in {self._folder}: pass images=")

        def agreement(path: Path) -> tuple[list[bool], bool]:
            folders = zip(path.parent.parts[::-1], name.parent.parts[::-1], strict=False)
            same = [ours.casefold() == theirs.casefold() for ours, theirs in folders]
            return same[: [*same, False].index(False)], path.suffix.lower() == name.suffix.lower()

        best = [path for path in files if agreement(path) == max(map(agreement, files))]
        if len(best) > 1:
            raise DotboostError(f"the image {written} could be any of {listed(best)}: pass images=")
        return best[0]

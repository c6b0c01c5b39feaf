"""The images of the folder that is being labelled."""

import os
import re
import warnings
from functools import cache
from pathlib import Path

from dotboost.errors import DotboostError, DotboostWarning, listed
from dotboost.io.images import image_files

_NUMBER = re.compile("[0-9]+")


def images_inside(root: Path) -> list[Path]:
    """The images in and below a resolved folder, without those that links bring from outside."""
    if not os.path.isdir(root):
        raise DotboostError(f"cannot label {root}: it is not a folder")
    folder_is_inside = cache(lambda folder: _is_inside(folder, root))
    inside: list[Path] = []
    outside: list[Path] = []
    for path in image_files(root):
        # Resolving every path would take most of the time that opening a large folder takes.
        allowed = _is_inside(path, root) if path.is_symlink() else folder_is_inside(path.parent)
        (inside if allowed else outside).append(path)
    if outside:
        names = listed(path.relative_to(root) for path in outside)
        message = f"left out {len(outside)} images that links bring from outside {root}: {names}"
        warnings.warn(message, DotboostWarning, stacklevel=2)
    if not inside:
        raise DotboostError(f"there are no images in {root}")
    return sorted(inside, key=lambda path: _natural_order(path.parts[len(root.parts) :]))


def check_inside(path: Path, root: Path) -> Path:
    """The path, unless it has become a link that leads out of the folder."""
    if not _is_inside(path, root):
        raise DotboostError(f"will not read {path}: it leads outside {root}")
    return path


def _natural_order(parts: tuple[str, ...]) -> list[str]:
    """Sorts "9.jpg" before "10.jpg", as a file manager does."""
    return [_NUMBER.sub(lambda number: number[0].zfill(20), part.lower()) for part in parts]


def _is_inside(path: Path, root: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(root)

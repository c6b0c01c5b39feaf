"""Files, folders, globs, videos and cameras, as a series of frames."""

import glob
import os
from collections.abc import Iterable, Iterator, Sized
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np

from dotboost.arrays import Array
from dotboost.errors import DotboostError
from dotboost.io.files import for_opencv, walk
from dotboost.io.images import SUFFIXES, Image, decode_pages

VIDEO_SUFFIXES = frozenset(
    [".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"]
)
_PAGED_SUFFIXES = (".tif", ".tiff")

# An int is a camera's index.
Source: TypeAlias = Image | int


def expand(sources: Source | Iterable[Source]) -> Iterator[Source]:
    """Each single source: folders and patterns give way to their images and videos, as paths."""
    one_picture = isinstance(sources, np.ndarray) and (
        sources.ndim < 3 or (sources.ndim == 3 and sources.shape[2] <= 4)
    )
    many: Any = (
        [sources]
        if one_picture or isinstance(sources, str) or not np.iterable(sources)
        else sources
    )
    for source in many:
        if not isinstance(source, str | os.PathLike):
            # A generator may fill the same array again while this frame waits its turn.
            fleeting = isinstance(source, np.ndarray) and not isinstance(many, Sized)
            yield source.copy() if fleeting else source
            continue
        text = os.fspath(source)
        is_pattern = glob.escape(text) != text and not os.path.exists(text)
        if not is_pattern and not os.path.isdir(text):
            yield Path(text)
            continue
        files = (
            map(Path, sorted(glob.iglob(text, recursive=True))) if is_pattern else walk(Path(text))
        )
        found = False
        for file in files:
            if file.suffix.lower() in SUFFIXES or file.suffix.lower() in VIDEO_SUFFIXES:
                found = True
                yield file
        if not found:
            raise DotboostError(f"there are no images or videos in {text}")


def source_name(source: Path | int) -> str:
    return f"camera-{source}" if isinstance(source, int) else str(source)


def is_moving(source: Source) -> bool:
    return isinstance(source, int) or (
        isinstance(source, Path) and source.suffix.lower() in VIDEO_SUFFIXES
    )


def frames(source: Source) -> Iterator[tuple[int | None, Image]]:
    """Each picture of a source, numbered if it may have several. A plain file is not decoded."""
    if isinstance(source, int) or (isinstance(source, Path) and is_moving(source)):
        yield from enumerate(_captured(source))
    elif (
        isinstance(source, Path)
        and source.suffix.lower() in _PAGED_SUFFIXES
        and os.path.isfile(source)
        and cv2.imcount(for_opencv(source)) > 1
    ):
        yield from enumerate(decode_pages(source))
    else:
        yield None, source


def frame_rate(source: Source) -> float:
    """A video's frames per second; 30 for a camera, or if the file does not say."""
    if not isinstance(source, Path):
        return 30.0
    capture = _opened(source)
    rate = capture.get(cv2.CAP_PROP_FPS)
    capture.release()
    return rate if 0 < rate < 1000 else 30.0


def _opened(source: Path | int) -> cv2.VideoCapture:
    if isinstance(source, int):
        return cv2.VideoCapture(source)
    if not os.path.isfile(source):
        raise DotboostError(f"cannot read {source}: there is no such file")
    return cv2.VideoCapture(for_opencv(source))


def _captured(source: Path | int) -> Iterator[Array]:
    capture, count = _opened(source), 0
    try:
        promised = 0 if isinstance(source, int) else capture.get(cv2.CAP_PROP_FRAME_COUNT)
        while (frame := capture.read()[1]) is not None:
            count += 1
            yield frame
    finally:
        capture.release()
    name = source_name(source)
    if not count:
        raise DotboostError(f"cannot read {name}: it gives no frame")
    # Some containers only estimate their length.
    if count < 0.9 * promised - 2:
        raise DotboostError(f"cannot read {name} past frame {count} of {promised:.0f}")

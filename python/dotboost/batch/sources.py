"""Files, folders, globs, videos, streams and cameras, as a series of frames."""

import glob
import os
from collections.abc import Iterable, Iterator, Sized
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dotboost.errors import DotboostError
from dotboost.io.files import walk
from dotboost.io.folders import VIDEO_SUFFIXES, select
from dotboost.io.images import SUFFIXES, Image, decode_frames
from dotboost.io.urls import Url, is_url
from dotboost.io.video import camera_name, read_camera, read_video

# An int is a camera's index.
Source: TypeAlias = Image | Url | int
# A source that is not in memory, as a command takes them.
NamedSource: TypeAlias = Path | Url | int


class Frame(NamedTuple):
    """One picture of a source. The other fields are as in `Result`."""

    image: Image
    number: int | None = None
    time: float | None = None
    live: bool = False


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
        if isinstance(source, str) and is_url(source):
            yield Url(source)
        elif isinstance(source, str | os.PathLike):
            yield from _files(os.fspath(source))
        else:
            # A generator may fill the same array again while this frame waits its turn.
            fleeting = isinstance(source, np.ndarray) and not isinstance(many, Sized)
            yield source.copy() if fleeting else source


def is_pattern(text: str) -> bool:
    return glob.escape(text) != text and not os.path.exists(text)


def _files(text: str) -> Iterator[Path]:
    if is_pattern(text):
        matched = sorted(glob.iglob(text, recursive=True))
        # `**` matches each folder that it goes through, and skips none of them.
        files: Iterable[Path] = (Path(m) for m in matched if "**" not in text or os.path.isfile(m))
    elif os.path.isdir(text):
        files = walk(Path(text))
    else:
        yield Path(text)
        return
    chosen = select(files, SUFFIXES | VIDEO_SUFFIXES, text)
    if (first := next(chosen, None)) is None:
        raise DotboostError(f"there are no images or videos in {text}")
    yield first
    yield from chosen


def source_name(source: NamedSource | str) -> str:
    """What records and messages call a source."""
    return camera_name(source) if isinstance(source, int) else str(source)


def is_video(source: Source) -> bool:
    """Whether a source is a video file, a stream or a camera."""
    if isinstance(source, Path):
        return source.suffix.lower() in VIDEO_SUFFIXES
    return isinstance(source, Url | int)


def frames(source: Source) -> Iterator[Frame]:
    """Each picture of a source, numbered if it has several. A single image is not yet decoded."""
    if not isinstance(source, NamedSource):
        yield Frame(source)
    elif is_video(source):
        video = read_camera(source) if isinstance(source, int) else read_video(source)
        for number, frame in enumerate(video):
            yield Frame(frame.pixels, number, frame.time, frame.live)
    elif isinstance(source, Path):
        number = -1
        for number, (time, pixels) in enumerate(decode_frames(source)):
            yield Frame(pixels, number, time)
        if number < 0:
            yield Frame(source)

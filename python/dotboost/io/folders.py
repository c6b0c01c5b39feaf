"""Choosing the files of a folder that are to be read, and naming the pictures that are not."""

import os
import warnings
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

import cv2

from dotboost.errors import DotboostWarning, listed
from dotboost.io.files import for_opencv

VIDEO_SUFFIXES = frozenset(
    {".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".dav", ".flv", ".h264", ".h265", ".hevc"}
    | {".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg"}
    | {".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)
# Pictures that no decoder here reads: cameras' raw files, and scientific and editors' formats.
_UNREAD_SUFFIXES = frozenset(
    {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".raw", ".rw2", ".srw"}
    | {".czi", ".dcm", ".dm3", ".dm4", ".exr", ".fit", ".fits", ".lif", ".mrc", ".nd2", ".nii"}
    | {".dds", ".ico", ".jxl", ".jxr", ".pcx", ".psd", ".qoi", ".svg", ".tga", ".xcf"}
)


def select(files: Iterable[Path], suffixes: Container[str], place: object) -> Iterator[Path]:
    """The files with one of these suffixes. One warning names the pictures among the others.

    Args:
        place: The folder or pattern that the files come from, for the warning.
    """
    skipped = []
    for file in files:
        if file.suffix.lower() in suffixes:
            yield file
        elif _may_hold_pictures(file):
            skipped.append(file)
    if skipped:
        warnings.warn(
            f"skipped {len(skipped)} in {place} for their format or name: {listed(skipped)}",
            DotboostWarning,
            stacklevel=2,
        )


def _may_hold_pictures(file: Path) -> bool:
    if file.suffix.lower() in VIDEO_SUFFIXES or file.suffix.lower() in _UNREAD_SUFFIXES:
        return True
    return cv2.haveImageReader(for_opencv(file)) if os.path.isfile(file) else os.path.isdir(file)

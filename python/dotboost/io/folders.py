"""Choosing the files of a folder that are to be read, and naming the pictures that are not."""

import os
import re
import warnings
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from dotboost.errors import DotboostError, DotboostWarning, listed
from dotboost.io.decoding import SIGNATURE_BYTES, format_of
from dotboost.io.files import reading

VIDEO_SUFFIXES = frozenset(
    {".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".dav", ".flv", ".h264", ".h265", ".hevc"}
    | {".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg"}
    | {".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)
# Pictures that a folder does not give: cameras' raw files, and scientific and editors' formats.
_UNREAD_SUFFIXES = frozenset(
    {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".raw", ".rw2", ".srw"}
    | {".czi", ".dcm", ".dm3", ".dm4", ".exr", ".fit", ".fits", ".lif", ".mrc", ".nd2", ".nii"}
    | {".dds", ".ico", ".jxl", ".jxr", ".pcx", ".psd", ".qoi", ".svg", ".tga", ".xcf"}
    | {".hdr", ".pam", ".pfm", ".ras", ".sr"}
)
# How GIF, BMP, PNM and JPEG 2000 files begin. `format_of` knows the other formats.
_SIGNATURE = re.compile(rb"GIF8[79]a|BM....\0{4}|P[1-6]\s[\d#]|\0{3}\x0cjP  |\xffO\xffQ", re.DOTALL)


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
    try:
        with reading(file) as opened:
            start = opened.read(SIGNATURE_BYTES)
        return format_of(start) != "other" or bool(_SIGNATURE.match(start))
    except DotboostError:
        # A pattern may match a folder.
        return os.path.isdir(file)

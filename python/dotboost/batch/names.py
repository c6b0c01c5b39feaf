"""The names of a run's output files: one for each source, and no two alike."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path, PurePath

from dotboost.batch.sources import NamedSource, is_pattern, source_name
from dotboost.io.urls import Url

# File systems allow 255 bytes, and a frame's number and a suffix must fit too.
_LONGEST_STREAM_STEM = 100


def flat_stems(sources: Iterable[NamedSource]) -> dict[NamedSource, str]:
    """A stem for each source, for files in one folder: its own, numbered if need be."""
    return _numbered((source, _stem(source)) for source in sources)


def nested_stems(sources: Iterable[NamedSource], given: Iterable[str]) -> dict[NamedSource, str]:
    """Like `flat_stems`, but with each file's folders below the one that holds all of `given`."""
    levels = zip(*map(_folder_of, given), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))

    def nested(source: NamedSource) -> str:
        folders = _parts(source.parent)[shared:] if isinstance(source, Path) else ()
        return "/".join([*filter(None, folders), _stem(source)])

    return _numbered((source, nested(source)) for source in sources)


def frame_stem(stem: str, frame: int | None) -> str:
    return stem if frame is None else f"{stem}@{frame:06d}"


def source_stem(stem: str) -> str:
    """The inverse of `frame_stem`."""
    return re.sub(r"@\d{6,}$", "", stem)


def _stem(source: NamedSource) -> str:
    if isinstance(source, Url):
        return re.sub(r"\W+", "-", str(source), flags=re.ASCII)[:_LONGEST_STREAM_STEM]
    return source.stem if isinstance(source, Path) else source_name(source)


def _numbered(wanted: Iterable[tuple[NamedSource, str]]) -> dict[NamedSource, str]:
    """Letter case does not tell stems apart, as on Windows and macOS it does not tell files."""
    stems, taken = {}, Counter(["classes"])
    for source, own in wanted:
        # One that is named like a frame could be the frame of another source.
        stem = own = own if source_stem(own) == own else f"{own}~1"
        while taken[stem.casefold()]:
            taken[own.casefold()] += 1
            stem = f"{own}~{taken[own.casefold()]}"
        taken[stem.casefold()] += 1
        stems[source] = stem
    return stems


def _folder_of(text: str) -> tuple[str, ...]:
    """The folder that an argument names or lies in; for a pattern, above its first wildcard."""
    if is_pattern(text):
        fixed = takewhile(lambda part: glob.escape(part) == part, PurePath(text).parts)
        return _parts(PurePath(*fixed))
    return _parts(PurePath(text) if os.path.isdir(text) else PurePath(text).parent)


def _parts(folder: PurePath) -> tuple[str, ...]:
    """A folder's absolute path. A Windows drive becomes a plain name, so it can be a folder too."""
    anchor, *rest = PurePath(os.path.abspath(folder)).parts
    return re.sub(r"\W+", "", anchor), *rest

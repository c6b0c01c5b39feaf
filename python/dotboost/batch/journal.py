"""The log of a run in progress, from which a killed run resumes.

Its first line identifies the run. Each later one is a record, or a mark: a source's name, state and
stamp. A mark commits the records since the mark before; on resuming, uncommitted ones are dropped.
"""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal, TypeAlias

from dotboost.batch.records import Record
from dotboost.batch.sources import NamedSource
from dotboost.errors import DotboostError

# "live" commits one frame of a source that has more to come, and cannot be read again.
State: TypeAlias = Literal["whole", "cut short", "live"]


def stamp_of(source: NamedSource) -> str | None:
    """Text that changes when a file does. `ctime` shows a replacement that kept its date."""
    if not isinstance(source, Path):
        return None
    try:
        status = source.stat()
    except OSError:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


@dataclass(slots=True)
class _Entry:
    state: State
    stamp: str | None
    # The byte ranges of the journal that hold the source's records.
    spans: list[tuple[int, int]]


class Journal:
    """An open journal.

    Attributes:
        live_frames: How many frames it holds of each camera and live stream.
    """

    def __init__(self, file: BinaryIO, path: Path, run: str) -> None:
        """`file` is open for appending and reading. `run` stands for the model and its options."""
        self._file = file
        self._entries: dict[str, _Entry] = {}
        self.live_frames = Counter[str]()
        heading = json.dumps({"dotboost_journal": run}).encode() + b"\n"
        file.seek(0)
        first = file.readline(len(heading))
        if not heading.startswith(first):
            raise DotboostError(
                f"{path} is from a run with another model or other options: remove it first"
            )
        self._committed = len(heading)
        if first == heading:
            self._replay()
        file.truncate(self._committed if first == heading else 0)
        file.seek(0, os.SEEK_END)
        if first != heading:
            file.write(heading)
            file.flush()

    def state(self, name: str, source: NamedSource) -> State | None:
        """How a source ended, if its records still hold; None if it has to be read."""
        entry = self._entries.get(name)
        if entry is None or entry.state == "live" or entry.stamp != stamp_of(source):
            return None
        # Unlike a damaged file, a connection that broke may do better this time.
        return entry.state if entry.stamp or entry.state == "whole" else None

    def add(self, record: Record) -> None:
        self._file.write(json.dumps(record).encode() + b"\n")

    def commit(self, name: str, state: State, stamp: str | None = None) -> None:
        """Make the records since the last commit those of this source."""
        self._file.write(json.dumps([name, state, stamp]).encode() + b"\n")
        self._file.flush()
        self._enter(name, state, stamp, self._file.tell())

    def forget(self, name: str) -> None:
        """Leave out a source's earlier records, unless they are live."""
        if not self.live_frames[name]:
            self._entries.pop(name, None)

    def records(self, names: Iterable[str]) -> Iterator[Record]:
        """The committed records of these sources, in their order."""
        for name in names:
            for start, end in self._entries[name].spans if name in self._entries else ():
                self._file.seek(start)
                while start < end:
                    start += len(line := self._file.readline())
                    if line.startswith(b"{"):
                        yield json.loads(line)

    def _replay(self) -> None:
        end = self._committed
        for line in self._file:
            end += len(line)
            try:
                entry = json.loads(line)
            except ValueError:
                return
            if isinstance(entry, list) and len(entry) == 3 and line.endswith(b"\n"):
                self._enter(entry[0], entry[1], entry[2], end)

    def _enter(self, name: str, state: State, stamp: str | None, end: int) -> None:
        spans = self._entries[name].spans if self.live_frames[name] else []
        start = spans.pop()[0] if spans and spans[-1][1] == self._committed else self._committed
        self._entries[name] = _Entry(state, stamp, [*spans, (start, end)])
        self._committed = end
        if state == "live":
            self.live_frames[name] += 1

"""The record of a run in progress, from which a killed run resumes.

Its first line identifies the run. Each later one is a record, or a mark: a source's name and state.
On resuming, whatever follows the last mark is dropped.
"""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dotboost.batch.records import Record
from dotboost.errors import DotboostError

_WHOLE, _CUT_SHORT, _GOING_ON = "whole", "cut short", "going on"


class Journal:
    def __init__(self, file: BinaryIO, path: Path, run: str) -> None:
        """`file` is open for appending and reading. `run` stands for the model and its options."""
        self._file = file
        self.done: set[str] = set()
        self.cut_short: list[str] = []
        # The frames that earlier runs took from each camera.
        self.kept = Counter[str]()
        heading = json.dumps({"dotboost_run": run}).encode() + b"\n"
        file.seek(0)
        first = file.readline(len(heading))
        if not heading.startswith(first):
            raise DotboostError(
                f"{path} is from a run with another model or other options: remove it first"
            )
        self._whole = end = len(first) if first == heading else 0
        for line in file:
            end += len(line)
            try:
                entry = json.loads(line)
            except ValueError:
                break
            if isinstance(entry, list) and len(entry) == 2 and line.endswith(b"\n"):
                source, state = map(str, entry)
                if state == _GOING_ON:
                    self.kept[source] += 1
                else:
                    self.done.add(source)
                    self.cut_short += [source] * (state == _CUT_SHORT)
                self._whole = end
        file.truncate(self._whole)
        if not self._whole:
            self._write(heading)

    def add(self, record: Record) -> None:
        self._file.write(json.dumps(record).encode() + b"\n")

    def keep(self, source: str) -> None:
        """Keep the last record, though its source has more to come."""
        self._mark(source, _GOING_ON)

    def finish(self, source: str, whole: bool) -> None:
        self._mark(source, _WHOLE if whole else _CUT_SHORT)

    def _mark(self, source: str, state: str) -> None:
        self._write(json.dumps([source, state]).encode() + b"\n")

    def _write(self, line: bytes) -> None:
        self._file.write(line)
        self._file.flush()

    def records(self) -> Iterator[Record]:
        self._file.seek(0)
        self._file.readline()
        return (json.loads(line) for line in self._file if line.startswith(b"{"))

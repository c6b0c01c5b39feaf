"""What all tables share: finding the header, reading the rows, and telling the class column."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from dotboost.data.formats.documents import parse_rows
from dotboost.data.formats.entries import LabelFile, number
from dotboost.errors import DotboostError, listed

_DELIMITERS = ",;\t|"
# A header may follow this many rows of title.
_TITLE_ROWS = 20
# The usual titles of a class column, the likeliest first.
_CLASS_TITLES = (
    *("class", "classname", "label", "labelname", "category", "categoryname", "labels", "classes"),
    *("name", "type", "classid", "categoryid", "labelid"),
)
# Titles of text that says how a label came about, and so is no class.
_BOOKKEEPING = re.compile(
    r"annotator|labell?er|user|author|mail|by$|date|time|created|updated|comment|note|source|url"
    r"|path|folder|file|image|uuid|^id$|description|quality|occlu|trunc"
)


@dataclass(frozen=True)
class Table:
    text: str
    delimiter: str
    header: list[str]
    # The number of rows before the first that holds data.
    skipped: int

    def rows(self, path: Path) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row's place, and its cells by title. Of two equal titles, the first counts."""
        rows = enumerate(parse_rows(self.text, self.delimiter), 1)
        width = len(self.header)
        for line, row in islice(rows, self.skipped, None):
            place = f"{path}, row {line}"
            if any(row[width:]):
                raise DotboostError(f"{place}: it has {len(row)} cells, and the header has {width}")
            if any(row) and row != self.header:
                cells = list(zip(self.header, row + [""] * width, strict=False))
                yield place, dict(cells) | dict(reversed(cells))

    def column(self, *keys: str) -> str | None:
        """The title of the first of these columns that is present. See `title_key`."""
        return next((self._titles[key] for key in keys if key in self._titles), None)

    @cached_property
    def _titles(self) -> dict[str, str]:
        return {title_key(title): title for title in reversed(self.header)}


def title_key(title: str) -> str:
    """A column's title without case, spaces, punctuation or a unit in brackets."""
    return re.sub(r"\([^()]*\)|[\W_]", "", title.lower())


def find_table(text: str, fits: Callable[[Table], Any]) -> Table | None:
    """The table under the first of the top rows that `fits` takes for a header."""
    for delimiter in filter(text.__contains__, _DELIMITERS):
        for count, row in enumerate(islice(parse_rows(text, delimiter), _TITLE_ROWS), 1):
            if len(row) > 1 and fits(table := Table(text, delimiter, row, count)):
                return table
    return None


def cell_number(text: str) -> float:
    """A cell's value, whose decimal mark may be a comma, unless that could mark thousands."""
    if re.fullmatch(r"-?[1-9],\d{3}", text):
        raise DotboostError(
            f"{text} could be in thousands or a decimal: save numbers without separators"
        )
    return number(text)


def class_field(file: LabelFile, objects: Iterable[Mapping[str, Any]]) -> str | None:
    """The field that holds the class: one with a usual title, or else the only one of text."""
    values: dict[str, set[str]] = {}
    for fields in objects:
        for title, value in fields.items():
            values.setdefault(title, set()).add(str(value))
    titles = {title_key(title): title for title in reversed(values)}
    if usual := [titles[key] for key in _CLASS_TITLES if key in titles]:
        return usual[0]
    textual = [
        title
        for key, title in titles.items()
        if key and not _BOOKKEEPING.search(key) and all(map(_is_word, values[title]))
    ]
    candidates = [title for title in textual if len(values[title]) > 1] or textual
    if len(candidates) > 1:
        raise DotboostError(
            f"the classes could be in any of {listed(sorted(candidates))}: name one of them class"
        )
    file.problems += [("took classes from a field of another name", title) for title in candidates]
    return next(iter(candidates), None)


def _is_word(text: str) -> bool:
    """Whether a cell could name a class: it has a letter, and is no flag or e-mail address."""
    flags = ("true", "false", "yes", "no", "nan")
    return any(map(str.isalpha, text)) and text.lower() not in flags and "@" not in text

"""Label files as text, JSON, XML or rows of cells, within stated limits."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree.ElementTree import Element, ParseError

from dotboost.errors import DotboostError
from dotboost.io.files import read_file

MOST_BYTES = 1 << 30
# Each line's place, for messages, and its text.
Lines: TypeAlias = list[tuple[str, str]]
_DECLARED_ENCODING = re.compile(rb"<\?xml[^>]*\sencoding\s*=\s*[\"']((?!utf)[\w.-]+)", re.I)


def read_text(path: Path) -> str:
    try:
        return read_file(path, MOST_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DotboostError(f"{path} is not UTF-8 text: save it as UTF-8") from error


def read_lines(path: Path, comments: bool = True) -> Lines:
    """The lines that are not blank. With `comments`, one that starts with # is left out too."""
    lines = enumerate(map(str.strip, read_text(path).splitlines()), 1)
    return [
        (f"{path}, line {number}", line)
        for number, line in lines
        if line and not (comments and line[0] == "#")
    ]


def read_json(path: Path) -> Any:
    return parse_json(read_file(path, MOST_BYTES), path)


def parse_json(content: str | bytes, name: object) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise DotboostError(f"{name} is not valid JSON: {error}") from error


def read_xml(path: Path, encoding: str | None = None) -> Element:
    """The root element, in this encoding or else in the one that the file declares.

    Entities are refused: they can expand without end, or read other files.
    """
    from defusedxml import ElementTree

    content = read_file(path, MOST_BYTES).lstrip()
    # Expat has no multi-byte encodings but Unicode's, so Python's codecs stand in for it.
    if encoding is None and (declared := _DECLARED_ENCODING.match(content)):
        encoding = declared[1].decode()
    try:
        return ElementTree.fromstring(content.decode(encoding) if encoding else content)
    except (ParseError, ValueError, LookupError) as error:
        raise DotboostError(f"{path} is not valid XML: {error}") from error


def parse_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    """The rows of a table, with the space around each cell removed."""
    # Label Studio puts all of an image's shapes into one cell.
    csv.field_size_limit(max(csv.field_size_limit(), MOST_BYTES))
    lines = io.StringIO(text, newline="")
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t"):
            yield [cell.strip() for cell in row]
    except csv.Error as error:
        raise DotboostError(f"it is not a table: {error}") from error

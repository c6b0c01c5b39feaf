"""Label files as text, JSON or XML, within stated limits."""

import json
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from dotboost.errors import DotboostError
from dotboost.io.files import read_file

MOST_BYTES = 1 << 30


def read_text(path: Path) -> str:
    try:
        return read_file(path, MOST_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DotboostError(f"{path} is not UTF-8 text: save it as UTF-8") from error


def read_lines(path: Path) -> list[tuple[str, str]]:
    """Each line that says something, with its place for messages."""
    lines = enumerate(map(str.strip, read_text(path).splitlines()), 1)
    return [(f"{path}, line {number}", line) for number, line in lines if line and line[0] != "#"]


def read_json(path: Path) -> Any:
    content = read_file(path, MOST_BYTES)
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise DotboostError(f"{path} is not valid JSON: {error}") from error


def read_xml(path: Path) -> Element:
    """The root. Entities are refused: they can expand without end, or read other files."""
    from defusedxml import ElementTree

    content = read_file(path, MOST_BYTES)
    try:
        return ElementTree.fromstring(content.lstrip())
    except (ParseError, ValueError, LookupError) as error:
        raise DotboostError(f"{path} is not valid XML: {error}") from error

"""YOLO: one text file per image, with coordinates as shares of its sides."""

import re
from pathlib import Path

from dotboost.data.formats.documents import read_lines, read_text
from dotboost.data.formats.entries import Entry, Mark, Reading, blamed_on, number, points
from dotboost.errors import DotboostError

LINE = re.compile(r"\d+(?:[.,]0*)?(?:\s+[-+.,\deE]+){4,}+")
NAME_FILES = re.compile(r"classes\.txt|.*\.names|_darknet\.labels|.*\.ya?ml", re.IGNORECASE)
# A coordinate may overhang the image, but one beyond this is in pixels.
_LARGEST = 2.0


def read(path: Path, lines: list[tuple[str, str]], reading: Reading) -> None:
    marks = []
    for place, line in lines:
        with blamed_on(place):
            if not LINE.fullmatch(line):
                raise DotboostError("expected a class number, then a box or a polygon")
            index, *values = map(number, line.split())
            if max(map(abs, values)) > _LARGEST:
                raise DotboostError("YOLO coordinates run from 0 to 1, and these seem to be pixels")
            if reading.classes and index >= len(reading.classes):
                raise DotboostError(
                    f"class {index:.0f} is not among the {len(reading.classes)} that are named"
                )
            name = reading.classes[int(index)] if reading.classes else f"{index:.0f}"
            # One value too many is a detector's confidence.
            if len(values) > 5:
                marks.append(Mark.around([points(values[: len(values) // 2 * 2])], name))
            else:
                x, y, width, height = values[:4]
                marks.append(
                    Mark((x - width / 2, y - height / 2, x + width / 2, y + height / 2), name)
                )
    reading.entries.append(Entry(path, [path.stem], marks, relative=True))


def class_names(labels: Path) -> list[str]:
    """The names from the nearest list in the labels' folder, or up to two above it."""
    for folder in [labels, *labels.parents][:3]:
        for path in sorted(file for file in folder.iterdir() if NAME_FILES.fullmatch(file.name)):
            if path.suffix.lower() not in (".yaml", ".yml"):
                return [line for _, line in read_lines(path)]
            if names := _yaml_names(path):
                return names
    return []


def _yaml_names(path: Path) -> list[str]:
    import yaml

    text = read_text(path)
    if not re.search(r"^names\s*:", text, re.MULTILINE):
        return []
    try:
        # This loader keeps every value as text: a class called "no" or "007" stays so.
        names = yaml.load(text, yaml.BaseLoader)["names"]
    except (yaml.YAMLError, RecursionError, TypeError, KeyError) as error:
        raise DotboostError(f"{path} is not valid YAML: {error}") from error
    with blamed_on(path):
        if isinstance(names, dict):
            names = [
                names.get(str(index), str(index))
                for index in range(min(max(map(int, names)) + 1, 100_000))
            ]
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise DotboostError("names must list the classes")
    return names

"""Records as a folder of YOLO label files."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from dotboost.batch.names import frame_stem
from dotboost.batch.records import Record
from dotboost.io.files import make_folder, write_file


def write_labels(
    folder: Path,
    records: Iterable[Record],
    stems: Mapping[str, str],
    class_names: Sequence[str],
    oriented: bool,
) -> None:
    """Write a file for each record, and classes.txt.

    Args:
        stems: The name of each source, and the path of its labels in the folder, with no suffix.
        oriented: Write each box as its four corners, which is YOLO's OBB format.
    """
    for record in records:
        path = folder / f"{frame_stem(stems[record['image']], record.get('frame'))}.txt"
        make_folder(path.parent, empty=False)
        size = record["width"], record["height"]
        lines = (_line(one, size, oriented) for one in record["detections"])
        write_file(path, "".join(lines).encode(), durable=False)
    names = "".join(" ".join(name.splitlines()) + "\n" for name in class_names)
    write_file(folder / "classes.txt", names.encode(errors="surrogateescape"))


def _line(one: Record, size: tuple[int, int], oriented: bool) -> str:
    """One detection, in shares of the image. Trainers reject a point outside it."""
    points = (np.reshape(one["corners" if oriented else "xyxy"], (-1, 2)) / size).clip(0, 1)
    numbers = points.ravel() if oriented else [*points.mean(axis=0), *(points[1] - points[0])]
    return " ".join([str(one["class_id"]), *(f"{number:.6f}" for number in numbers)]) + "\n"

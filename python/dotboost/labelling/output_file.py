"""The one COCO file that holds the labels, which only one server at a time may write."""

import json
import os
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np

from dotboost.data.formats import coco
from dotboost.data.formats.entries import ImageRecord, LabelFile, blamed_on
from dotboost.data.sample import EVERY_CLASS, Label, Sample
from dotboost.errors import DotboostError
from dotboost.geometry.boxes import as_boxes
from dotboost.io.files import locked, read_file, write_file
from dotboost.io.headers import read_header

# Marks a file as ours to replace.
_DESCRIPTION = "Written by dotboost label"


@dataclass(frozen=True)
class Contents:
    # Only images that have been worked on: other readers take any listed image as labelled.
    samples: dict[Path, Sample] = field(default_factory=dict)
    class_names: list[str] = field(default_factory=list)
    # The images of a data set's other splits, which must stay out of training.
    other_splits: set[Path] = field(default_factory=set)


class OutputFile:
    """Holds the file's lock from its creation until `close`."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path))
        self._lock = ExitStack()
        try:
            self._lock.enter_context(locked(path))
        except DotboostError as error:
            raise DotboostError(f"{error}; --output names another place") from None
        self._known_state = self._state()
        self._sizes: dict[Path, tuple[int, int]] = {}
        # Each image's sample as it was last written, with its JSON. A save encodes only the rest.
        self._encoded: dict[Path, tuple[Sample, str, str]] = {}
        self._ids = count(1)

    def close(self) -> None:
        self._lock.close()

    def read(self) -> Contents | None:
        """What the file holds, or None if there is none yet. Its images need not exist."""
        if self._known_state is None:
            return None
        file = LabelFile(self.path)
        with blamed_on(self.path):
            document = json.loads(read_file(self.path))
            info = document.get("info") if isinstance(document, dict) else None
            if not isinstance(info, dict) or info.get("description") != _DESCRIPTION:
                raise DotboostError(
                    f"will not replace {self.path}: `dotboost label` did not write it. "
                    "To start from its labels, pass it as --labels"
                )
            coco.read(file, document)
            ids = {name: index for index, name in enumerate(file.classes)}
            samples = {}
            for record in file.records:
                path = self._path_of(record.names[0])
                samples[path] = _sample(path, record, ids)
                self._sizes[path] = int(record.size[0]), int(record.size[1])
            others = set(map(self._path_of, info["other_splits"]))
        return Contents(samples, file.classes, others)

    def write(self, contents: Contents) -> None:
        """Replace the file all at once, unless another program has changed it."""
        if self._state() not in (self._known_state, None):
            raise DotboostError(
                f"will not replace {self.path}: another program has changed it. "
                "Start `dotboost label` again to read it"
            )
        encoded = [self._encode(path, sample) for path, sample in contents.samples.items()]
        others = sorted(map(self._name_of, contents.other_splits))
        info = {"description": _DESCRIPTION, "other_splits": others}
        categories = [{"id": i, "name": name} for i, name in enumerate(contents.class_names, 1)]
        images = ",\n".join(image for _, image, _ in encoded)
        annotations = ",\n".join(lines for _, _, lines in encoded if lines)
        text = (
            f'{{"info": {json.dumps(info)},\n"categories": {json.dumps(categories)},\n'
            f'"images": [\n{images}\n],\n"annotations": [\n{annotations}\n]}}\n'
        )
        write_file(self.path, text.encode())
        self._known_state = self._state()

    def _encode(self, path: Path, sample: Sample) -> tuple[Sample, str, str]:
        if path not in self._encoded or self._encoded[path][0] is not sample:
            if path not in self._sizes:
                self._sizes[path] = read_header(path).upright_size
            (width, height), image_id = self._sizes[path], next(self._ids)
            image = {"id": image_id, "file_name": self._name_of(path)}
            image |= {"width": width, "height": height, **coco.coverage_keys(sample)}
            annotations = (
                {"id": next(self._ids), "image_id": image_id}
                | coco.annotation_keys(label, sample.name, (width, height))
                for label in sample.repaired(None)[0].labels
            )
            lines = ",\n".join(map(json.dumps, annotations))
            self._encoded[path] = sample, json.dumps(image), lines
        return self._encoded[path]

    def _name_of(self, image: Path) -> str:
        return coco.relative_name(image, self.path.parent)

    def _path_of(self, name: str) -> Path:
        return Path(os.path.normpath(self.path.parent / name))

    def _state(self) -> tuple[int, int] | None:
        """What changes whenever the file is written, or None if there is no file."""
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size


def _sample(path: Path, record: ImageRecord, ids: dict[str, int]) -> Sample:
    labels = [
        Label(
            np.array(annotation.box, np.float32),
            EVERY_CLASS if annotation.name is None else ids[annotation.name],
            annotation.ignored,
            annotation.outline,
            annotation.metadata,
        )
        for annotation in record.annotations
    ]
    unlabelled = frozenset(ids[name] for name in record.unlabelled_classes)
    negatives = as_boxes(record.negatives, "negative_bboxes")
    return Sample(path, labels, str(path), record.complete, unlabelled, negatives)

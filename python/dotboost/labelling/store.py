"""A folder's images and their labels. A change is on disk before anyone can see it."""

import os
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dotboost.arrays import Bytes, Floats
from dotboost.data.sample import DEFAULT_CLASS, EVERY_CLASS, Label, Sample, tidy_class_name
from dotboost.errors import DotboostError, DotboostWarning, check_integer, listed
from dotboost.geometry.boxes import as_boxes
from dotboost.io.images import as_pixels
from dotboost.io.pixels import ValueRange
from dotboost.labelling.existing import read_existing
from dotboost.labelling.folder import check_inside, images_inside
from dotboost.labelling.output_file import Contents, OutputFile
from dotboost.metrics.matching import match

DEFAULT_NAME = "dotboost-labels.json"
_LONGEST_CLASS_NAME = 200
# An imported box keeps its metadata while it overlaps its first place by this IoU.
_SAME_OBJECT_IOU = 0.3


class Conflict(DotboostError):
    """An edit started from labels that somebody else has changed since."""


@dataclass(frozen=True)
class Revision:
    """Where an edit stands among the edits of its image.

    An editor that read revision `base` numbers its own edits upwards from there. It need not wait
    for one to be saved before it sends the next, and they may arrive twice or out of order.
    """

    editor: str = ""
    base: int = 0
    number: int = 0


class Store:
    """Images are known by their place in `images`. Any number of threads may share a store.

    Attributes:
        version: The number of changes since the store was opened.
    """

    def __init__(
        self, root: Path, images: list[Path], file: OutputFile, contents: Contents
    ) -> None:
        self.root, self.path = root, file.path
        self.images = [path for path in images if path not in contents.other_splits]
        self.version = 0
        self._file, self._lock = file, threading.Lock()
        self._index_of = {path: index for index, path in enumerate(self.images)}
        self._opened = contents.samples
        self._contents = replace(contents, class_names=contents.class_names or [DEFAULT_CLASS])
        self._revisions: dict[int, Revision] = {}
        if lost := [path.name for path in contents.samples if path not in self._index_of]:
            message = f"{self.path} keeps labels of images that are not in {root}: {listed(lost)}"
            warnings.warn(message, DotboostWarning, stacklevel=2)

    @property
    def class_names(self) -> list[str]:
        """A class keeps its place in this list for good."""
        return self._contents.class_names

    def pixels(self, index: int, value_range: ValueRange | None = None) -> Bytes:
        return as_pixels(check_inside(self.images[index], self.root), value_range)

    def sample(self, index: int) -> Sample:
        """An image with its labels. It is `complete` once it is finished."""
        path = self.images[index]
        return self._contents.samples.get(path) or Sample(path, [], str(path), complete=False)

    def read(self, index: int) -> tuple[Sample, int]:
        """An image's sample, and the number of its revision."""
        with self._lock:
            return self.sample(index), self._revisions.get(index, Revision()).number

    def labelled(self) -> dict[int, Sample]:
        """The images that have been worked on, the most recently changed last."""
        samples = self._contents.samples.items()
        return {self._index_of[path]: sample for path, sample in samples if path in self._index_of}

    def edit(
        self,
        index: int,
        labels: Sequence[Label],
        rejected: Floats,
        finished: bool,
        revision: Revision | None = None,
    ) -> None:
        """Replace an image's labels. With a `revision`, never replace newer ones."""
        with self._lock:
            current = self._revisions.get(index, Revision())
            revision = revision or Revision("", current.number, current.number + 1)
            if revision.editor == current.editor and revision.number <= current.number:
                return
            if revision.editor != current.editor and revision.base != current.number:
                raise Conflict(f"{self.images[index].name} was changed in another tab")
            check_integer("the revision", revision.number, current.number + 1)
            for label in labels:
                least = EVERY_CLASS if label.ignored else 0
                check_integer("a box's class", label.class_id, least, len(self.class_names) - 1)
            path = self.images[index]
            samples = dict(self._contents.samples)
            before = samples.pop(path, None)
            if labels or len(rejected) or finished:
                opened = self._opened.get(path) or Sample(path, [], str(path))
                labels = _with_imported_fields(labels, opened.labels)
                samples[path] = replace(
                    opened,
                    labels=labels,
                    negatives=rejected,
                    complete=finished,
                    unlabelled_classes=_still_unlabelled(before, labels, finished),
                )
            self._commit(replace(self._contents, samples=samples))
            self._revisions[index] = revision

    def add_class(self, name: str) -> int:
        """The id of the class of this name, which is added if it is new.

        Nobody looked for a new class in the images that are finished, so it is not absent there.
        """
        name = _class_name(name)
        with self._lock:
            if name not in (names := self.class_names):
                samples = {
                    path: replace(own, unlabelled_classes=own.unlabelled_classes | {len(names)})
                    if own.complete
                    else own
                    for path, own in self._contents.samples.items()
                }
                self._commit(replace(self._contents, samples=samples, class_names=[*names, name]))
            return self.class_names.index(name)

    def rename_class(self, old: str, new: str) -> None:
        new = _class_name(new)
        with self._lock:
            if old not in self.class_names:
                raise Conflict(f"the class {old} was renamed in another tab")
            if new != old and new in self.class_names:
                raise DotboostError(f"there is a class named {new} already")
            names = [new if name == old else name for name in self.class_names]
            self._commit(replace(self._contents, class_names=names))

    def _commit(self, contents: Contents) -> None:
        self._file.write(contents)
        self._contents = contents
        self.version += 1


@contextmanager
def open_store(
    folder: Path,
    output: Path | None = None,
    labels: Path | None = None,
    split: str | None = None,
    format: str | None = None,
) -> Iterator[Store]:
    """The store of a folder, whose labels are kept in `output`.

    Until that file exists, they start as those that `Dataset.load` finds in `labels` or the folder.
    """
    root = Path(os.path.realpath(folder))
    images = images_inside(root)
    with closing(OutputFile(output or root / DEFAULT_NAME)) as file:
        contents = file.read()
        if contents and (labels or split or format):
            message = f"continuing with {file.path}: to start from other labels, pass --output"
            warnings.warn(message, DotboostWarning, stacklevel=3)
        contents = contents or read_existing(root, images, labels, split, format)
        yield Store(root, images, file, contents)


def _class_name(name: object) -> str:
    """The name as `Dataset.load` will read it back."""
    tidy = tidy_class_name(name) if isinstance(name, str) else ""
    if not 0 < len(tidy) <= _LONGEST_CLASS_NAME:
        raise DotboostError(f"a class name must have 1 to {_LONGEST_CLASS_NAME} characters")
    return tidy


def _still_unlabelled(
    before: Sample | None, labels: Sequence[Label], finished: bool
) -> frozenset[int]:
    """The classes that nobody has looked for. Boxing one or finishing anew counts as a look."""
    if not (before and before.complete and finished):
        return frozenset()
    return before.unlabelled_classes - {label.class_id for label in labels if not label.ignored}


def _with_imported_fields(labels: Sequence[Label], imported: Sequence[Label]) -> list[Label]:
    """The labels, with the metadata that they were opened with; and outlines, if unmoved."""
    # Reversed, because of two equal boxes `match` takes the later.
    sources = [label for label in reversed(imported) if np.isfinite(label.box).all()]
    new, old = (as_boxes([label.box for label in some], "boxes") for some in (labels, sources))
    (places,) = match(new, old, old[:0], np.array([_SAME_OBJECT_IOU]))
    result = list(labels)
    for row in np.flatnonzero(places >= 0).tolist():
        source = sources[places[row]]
        outline = source.outline if np.array_equal(source.box, new[row]) else None
        result[row] = replace(labels[row], outline=outline, metadata=source.metadata)
    return result

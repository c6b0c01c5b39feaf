"""Labelled images, from a file, from arrays or from folders of crops."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from dotboost.data.naming import HELD_OUT, HELD_OUT_SPLITS
from dotboost.data.origin import Origin
from dotboost.data.sample import DEFAULT_CLASS, EVERY_CLASS, Label, Sample, ordered_classes
from dotboost.errors import (
    DotboostError,
    check_choice,
    check_integer,
    check_number,
    listed,
)
from dotboost.geometry.boxes import as_boxes
from dotboost.geometry.outlines import trace
from dotboost.io.files import PathLike, as_path
from dotboost.io.images import Image, image_files


class Dataset(Sequence[Sample]):
    """A sequence of samples, and the names of their classes. Images are read as needed."""

    def __init__(self, samples: Iterable[Sample], class_names: Iterable[str]) -> None:
        self._samples = list(samples)
        self.class_names = list(class_names)
        self.split_name: str | None = None
        # Which files and split `load` took.
        self.origin: Origin | None = None
        # True if objects of other classes have lost their labels.
        self.filtered = False
        # Set where `load` chose the training split unasked, so that `evaluate` can choose its own.
        self._held_out: Callable[[], Dataset] | None = None

    @classmethod
    def load(
        cls,
        path: PathLike,
        images: PathLike | None = None,
        classes: str | Iterable[str] | None = None,
        split: str | None = None,
        format: str | None = None,
        metadata: str | Iterable[str] | None = None,
    ) -> "Dataset":
        """Read a label file, or a folder of them, from any of the tools in docs/formats.md.

        Splits are never merged. Without `split`, this reads the training split, and `evaluate`
        given the result reads a held-out one in its place.

        Args:
            images: Where the images are, if they are not near the labels.
            classes: The classes to keep. Objects of the others become background.
            split: "train", "valid", "test", "held-out" for the better of those two, "all", or
                the name of a label file or a folder.
            format: Which kind of labels to read, if a folder holds several.
            metadata: The fields of the labels to keep, for `Detector.transfer` to hand back. They
                go into the model. All else that the labelling tool recorded is left behind.
        """
        from dotboost.data.importing import import_labels

        folder = None if images is None else as_path(images, "images")
        fields = [] if metadata is None else _names("metadata", metadata)
        labels = as_path(path, "the labels")
        samples, names, origin = import_labels(labels, folder, split, format, fields)
        data = cls(samples, names)
        data.origin, data.split_name = origin, origin.split
        if split is None and (origin.splits.keys() - {origin.split}) & set(HELD_OUT_SPLITS):
            data._held_out = partial(cls.load, path, images, None, HELD_OUT, format)
        return data if classes is None else data.only(classes)

    @classmethod
    def from_arrays(
        cls,
        images: Iterable[Image],
        boxes: Iterable[ArrayLike],
        labels: Iterable[Iterable[Any]] | None = None,
        ignore: Iterable[ArrayLike] | None = None,
        masks: Iterable[Any] | None = None,
        metadata: Iterable[Any] | None = None,
        complete: Iterable[bool] | None = None,
    ) -> Self:
        """Make a data set in memory. Each argument has one entry per image.

        Args:
            boxes: An (n, 4) array of x0, y0, x1, y1.
            labels: A class for each box: a name, or a number that is used as its name.
            ignore: An (m, 4) array of boxes that are neither objects nor background.
            masks: An (n, h, w) array of the objects' outlines, or None.
            metadata: A value for each box, or None. `Detector.transfer` hands it back.
            complete: False if the image may hold other objects than those given.
        """
        sources = _entries("images", images)
        count = len(sources)
        xyxy = [as_boxes(b, f"boxes[{i}]") for i, b in enumerate(_entries("boxes", boxes, count))]

        def per_box(name: str, values: Iterable[Any] | None) -> list[list[Any]]:
            rows = enumerate(_entries(name, values, count))
            return [_entries(f"{name}[{i}]", row, len(xyxy[i]), "box") for i, row in rows]

        named = [[_class_name(label) for label in row] for row in per_box("labels", labels)]
        names = ordered_classes({name for row in named for name in row})
        ids = {name: index for index, name in enumerate(names)}
        outlined, extras = per_box("masks", masks), per_box("metadata", metadata)
        finished = [True] * count if complete is None else _entries("complete", complete, count)
        samples = []
        for i, ignored in enumerate(_entries("ignore", ignore, count)):
            if any(mask is not None and np.ndim(mask) != 2 for mask in outlined[i]):
                raise DotboostError(f"masks[{i}] must hold one (h, w) mask for each box")
            found = [
                Label(
                    box, ids[name], False, None if mask is None else trace(np.asarray(mask)), extra
                )
                for box, name, mask, extra in zip(
                    xyxy[i], named[i], outlined[i], extras[i], strict=True
                )
            ]
            found += [Label(box, EVERY_CLASS, True) for box in as_boxes(ignored, f"ignore[{i}]")]
            is_complete = check_choice(f"complete[{i}]", finished[i], (True, False))
            sample = _sample(sources[i], found, f"images[{i}]")
            samples.append(replace(sample, complete=is_complete))
        return cls(samples, names)

    @classmethod
    def from_crops(
        cls, objects_folder: PathLike, backgrounds_folder: PathLike | None = None
    ) -> Self:
        """Make a data set from pictures that are all object, and pictures that hold none.

        The class takes the name of the objects' folder.
        """
        folder = as_path(objects_folder, "objects_folder")
        samples = []
        for sample in unlabelled(folder, "objects_folder"):
            height, width = sample.image().shape[:2]
            whole = np.array([0, 0, width, height], np.float32)
            samples.append(replace(sample, labels=[Label(whole, 0)]))
        if backgrounds_folder is not None:
            samples += unlabelled(backgrounds_folder, "backgrounds_folder")
        return cls(samples, [folder.resolve().name])

    def only(self, classes: str | Iterable[str]) -> Self:
        """The same images with only these classes, in this order."""
        names = _names("classes", classes)
        if unknown := [name for name in names if name not in self.class_names]:
            present = listed(self.class_names, 100)
            raise DotboostError(f"unknown class {listed(unknown)}: the classes are {present}")
        return self._keeping(names)

    def _keeping(self, names: list[str]) -> Self:
        ids = {old: names.index(name) for old, name in enumerate(self.class_names) if name in names}
        ids[EVERY_CLASS] = EVERY_CLASS

        def kept(sample: Sample) -> Sample:
            labels = [label for label in sample.labels if label.class_id in ids]
            labels = [replace(label, class_id=ids[label.class_id]) for label in labels]
            unlabelled = frozenset(ids[old] for old in sample.unlabelled_classes if old in ids)
            return replace(sample, labels=labels, unlabelled_classes=unlabelled)

        data = type(self)(map(kept, self), names)
        data.origin, data.split_name = self.origin, self.split_name
        data.filtered = self.filtered or not set(self.class_names) <= set(names)
        if held_out := self._held_out:
            data._held_out = partial(_filtered, held_out, names)
        return data

    def __add__(self, other: "Dataset") -> Self:
        """The images of both sets, with classes merged by name.

        A class that only one set has is unlabelled in the other's images, not absent from them.
        A set that has no classes at all is a set of backgrounds.
        """
        if not isinstance(other, Dataset):
            return NotImplemented
        names = list(dict.fromkeys(self.class_names + other.class_names))
        data = type(self)([*self._widened(names), *other._widened(names)], names)
        data.filtered = self.filtered or other.filtered
        data.split_name = self.split_name if self.split_name == other.split_name else None
        if self._held_out or other._held_out:
            data._held_out = partial(_held_out_of_both, self, other)
        return data

    def _widened(self, names: list[str]) -> list[Sample]:
        """The samples, numbered by a longer list of classes, of which the new are unlabelled."""
        used = {label.class_id for sample in self for label in sample.labels}
        # A number that has no box only fills a gap: see `ordered_classes`.
        known = {name for i, name in enumerate(self.class_names) if i in used or not name.isdigit()}
        new = frozenset(i for i, name in enumerate(names) if known and name not in known)
        return [
            replace(sample, unlabelled_classes=sample.unlabelled_classes | new)
            for sample in self._keeping(names)
        ]

    def for_evaluation(self) -> "Dataset":
        """A held-out split, if `load` chose this one unasked; or else this."""
        return self._held_out() if self._held_out else self

    def split(self, share: float = 0.2, seed: int = 0) -> tuple[Self, Self]:
        """The images in two random parts, the second holding this share of them."""
        count = round(check_number("share", share, 0, 1) * len(self))
        order = np.random.default_rng(check_integer("seed", seed, 0)).permutation(len(self))
        return self[sorted(order[count:])], self[sorted(order[:count])]

    def save(self, path: PathLike) -> None:
        """Write the labels as a COCO file. Images that have no file yet are saved beside it."""
        from dotboost.data.formats import coco

        coco.write(as_path(path, "the labels' file"), self, self.class_names or [DEFAULT_CLASS])

    def description(self) -> str:
        """A line each on the files and the split that `load` took, and one on the classes."""
        counts = Counter(label.class_id for sample in self for label in sample.objects)
        classes = [f"{self.class_names[index]} ({counts[index]})" for index in sorted(counts)]
        lines = [str(self.origin)] if self.origin else []
        return "\n".join([*lines, f"Classes: {listed(classes, 100)}."])

    def __len__(self) -> int:
        return len(self._samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self._samples)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int]) -> Self: ...
    def __getitem__(self, index: int | slice | Sequence[int]) -> Sample | Self:
        if isinstance(index, int | np.integer):
            return self._samples[index]
        chosen = (
            np.arange(len(self))[index] if isinstance(index, slice) or len(index) else np.arange(0)
        )
        part = type(self)([self._samples[i] for i in chosen.tolist()], self.class_names)
        part.filtered = self.filtered
        return part

    def __repr__(self) -> str:
        objects = sum(len(sample.objects) for sample in self)
        return f"<Dataset: {len(self)} images, {objects} objects of {listed(self.class_names)}>"


def _filtered(load: Callable[[], Dataset], names: list[str]) -> Dataset:
    return load()._keeping(names)


def _held_out_of_both(first: Dataset, second: Dataset) -> Dataset:
    """The held-out splits that these have, joined. A set that has none adds no images."""

    def held_out(data: Dataset) -> Dataset:
        part = data._held_out() if data._held_out else data[:0]
        # A class that the training split has was looked for in the held-out one too.
        return part._keeping(list(dict.fromkeys(data.class_names + part.class_names)))

    return held_out(first) + held_out(second)


def check_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        raise DotboostError(f"data must be a Dataset, got {type(data).__name__}: see Dataset.load")


def no_usable_box(data: Dataset) -> DotboostError:
    classes = listed(data.class_names, 100)
    return DotboostError(f"no usable box in {len(data)} images; the classes present are: {classes}")


def unlabelled(images: PathLike | Iterable[Image], name: str) -> list[Sample]:
    """Samples with no objects, from a folder, one image, or several."""
    if isinstance(images, str | os.PathLike):
        path = as_path(images, name)
        sources: list[Any] = [path] if path.is_file() else image_files(path)
        if not sources:
            raise DotboostError(f"{name}: there are no images in {path}")
    elif isinstance(images, np.ndarray) and (
        images.ndim == 2 or images.shape[2:] in [(1,), (3,), (4,)]
    ):
        sources = [images]
    else:
        sources = _entries(name, images)
    return [_sample(source, [], f"{name}[{i}]") for i, source in enumerate(sources)]


def _sample(source: Any, labels: list[Label], name: str) -> Sample:
    if isinstance(source, str | os.PathLike):
        return Sample(Path(source), labels, str(source))
    return Sample(source.source if isinstance(source, Sample) else source, labels, name)


def _entries(name: str, values: Any, count: int | None = None, each: str = "image") -> list[Any]:
    """A list of the expected length. Where a length is expected, None stands for a list of it."""
    if values is None and count is not None:
        return [None] * count
    if isinstance(values, str | bytes | dict) or not np.iterable(values):
        raise DotboostError(f"{name} must be a list, got {type(values).__name__}")
    entries = list(values)
    if count is not None and len(entries) != count:
        raise DotboostError(
            f"{name} needs one entry per {each}: expected {count}, got {len(entries)}"
        )
    return entries


def _names(argument: str, values: str | Iterable[str]) -> list[str]:
    """One name or several, as a list without repeats."""
    names = [values] if isinstance(values, str) else _entries(argument, values)
    return list(dict.fromkeys(map(str, names)))


def _class_name(label: Any) -> str:
    if isinstance(label, float | np.floating) and float(label).is_integer():
        label = int(label)
    return DEFAULT_CLASS if label is None else str(label)

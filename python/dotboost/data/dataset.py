"""Labelled images, from a file, from arrays or from folders of crops."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from dotboost.boxes import as_boxes
from dotboost.data import coco
from dotboost.data.images import Image, image_files
from dotboost.data.locating import ImageLocator
from dotboost.data.outlines import trace
from dotboost.data.sample import EVERY_CLASS, Label, Sample
from dotboost.errors import DotboostError, DotboostWarning, listed
from dotboost.files import PathLike, as_path

DEFAULT_CLASS = "object"


class Dataset(Sequence[Sample]):
    """A sequence of samples, and the names of their classes. Images are read as needed."""

    def __init__(self, samples: Iterable[Sample], class_names: Iterable[str]) -> None:
        self._samples = list(samples)
        self.class_names = list(class_names)

    @classmethod
    def load(
        cls,
        path: PathLike,
        images: PathLike | None = None,
        classes: str | Iterable[str] | None = None,
        split: str | None = None,
    ) -> Self:
        """Read a COCO file, or the one in a folder.

        Args:
            images: Where the images are, if not in or below the file's folder.
            classes: The classes to keep. Objects of the others become background.
            split: Which file of a folder to read, such as "train" for train.json.
        """
        file = _label_file(as_path(path, "the labels"), split)
        folder = file.parent if images is None else as_path(images, "images")
        data = cls(*coco.read(file, ImageLocator(folder)))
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
    ) -> Self:
        """Make a data set in memory. Each argument has one entry per image.

        Args:
            boxes: An (n, 4) array of x0, y0, x1, y1.
            labels: A class for each box: a name, or a number that is used as its name.
            ignore: An (m, 4) array of boxes that are neither objects nor background.
            masks: An (n, h, w) array of the objects' outlines, or None.
            metadata: A value for each box, or None. `Detector.transfer` hands it back.
        """
        sources = _entries("images", images)
        count = len(sources)
        xyxy = [as_boxes(b, f"boxes[{i}]") for i, b in enumerate(_entries("boxes", boxes, count))]

        def per_box(name: str, values: Iterable[Any] | None) -> list[list[Any]]:
            rows = enumerate(_entries(name, values, count))
            return [_entries(f"{name}[{i}]", row, len(xyxy[i]), "box") for i, row in rows]

        named = [[_class_name(label) for label in row] for row in per_box("labels", labels)]
        names = _ordered({name for row in named for name in row})
        ids = {name: index for index, name in enumerate(names)}
        outlined, extras = per_box("masks", masks), per_box("metadata", metadata)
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
            samples.append(_sample(sources[i], found, f"images[{i}]"))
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
        names = [classes] if isinstance(classes, str) else _entries("classes", classes)
        names = list(dict.fromkeys(map(str, names)))
        if unknown := [name for name in names if name not in self.class_names]:
            present = listed(self.class_names, 100)
            raise DotboostError(f"unknown class {listed(unknown)}: the classes are {present}")
        ids = {self.class_names.index(name): index for index, name in enumerate(names)}
        ids[EVERY_CLASS] = EVERY_CLASS

        def kept(sample: Sample) -> Sample:
            labels = [label for label in sample.labels if label.class_id in ids]
            labels = [replace(label, class_id=ids[label.class_id]) for label in labels]
            return replace(sample, labels=labels)

        return type(self)(map(kept, self), names)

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
        chosen = np.arange(len(self))[index]
        return type(self)([self._samples[i] for i in chosen], self.class_names)

    def __repr__(self) -> str:
        objects = sum(len(sample.objects) for sample in self)
        return f"<Dataset: {len(self)} images, {objects} objects of {listed(self.class_names)}>"


def check_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        raise DotboostError(f"data must be a Dataset, got {type(data).__name__}: see Dataset.load")


def no_usable_box(data: Dataset) -> DotboostError:
    classes = listed(data.class_names, 100)
    return DotboostError(f"no usable box in {len(data)} images; the classes present are: {classes}")


def unlabelled(images: PathLike | Iterable[Image], name: str) -> list[Sample]:
    """Samples with no objects, from a folder, one image, or several."""
    if isinstance(images, str | os.PathLike):
        path = Path(images)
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


def warn_of_repairs(repairs: Iterable[tuple[str, int]]) -> None:
    """One warning for all the boxes that `Sample.repaired` counted, given by sample name."""
    if faulty := [(name, count) for name, count in repairs if count]:
        total, names = sum(count for _, count in faulty), listed(name for name, _ in faulty)
        message = f"repaired or skipped {total} empty, inverted or out-of-image boxes, in {names}"
        warnings.warn(message, DotboostWarning, stacklevel=3)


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


def _class_name(label: Any) -> str:
    if isinstance(label, float | np.floating) and float(label).is_integer():
        label = int(label)
    return DEFAULT_CLASS if label is None else str(label)


def _ordered(names: set[str]) -> list[str]:
    """In order. Small whole numbers keep their own value as `class_id`, even with gaps."""
    numbers = [str(number) for number in range(1000)]
    if names and names <= set(numbers):
        return numbers[: max(map(int, names)) + 1]
    return sorted(names)


def _label_file(path: Path, split: str | None) -> Path:
    if not path.is_dir():
        if split is not None:
            raise DotboostError(f"split= chooses a file in a folder, and {path} is not a folder")
        return path
    files = sorted(file for file in path.iterdir() if file.suffix.lower() == ".json")
    chosen = [file for file in files if split is None or file.stem.lower() == str(split).lower()]
    if len(chosen) != 1:
        wanted = "one COCO file" if split is None else f"{split}.json"
        found = listed(file.name for file in files)
        raise DotboostError(f"expected {wanted} in {path}, found {found}: name the file to read")
    return chosen[0]

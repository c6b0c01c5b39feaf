"""From image records to samples: classes are numbered, and boxes are fitted to the images."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from dotboost.arrays import Floats
from dotboost.data.embedded import EmbeddedImage
from dotboost.data.formats.entries import Annotation, ImageRecord, Problems, points
from dotboost.data.sample import EVERY_CLASS, Label, Sample, ordered_classes, tidy_class_name
from dotboost.errors import DotboostError, listed
from dotboost.io.headers import read_header

# How far a box may overhang its image's recorded size, in pixels, without casting doubt on it.
_OVERHANG = 2
# What a slip of the finger, or a list that was pasted, leaves around a class's name.
_STRAY_MARKS = " .,;:!?'\"`"


def assemble(
    records: Sequence[ImageRecord], declared: list[str], fields: list[str], problems: Problems
) -> tuple[list[Sample], list[str]]:
    """The samples of records that each have an image of their own, and the names of the classes.

    Args:
        declared: The class names that the files list, in their order.
        fields: What to keep as metadata, of all that the labelling tool recorded.
    """
    annotations = [annotation for record in records for annotation in record.annotations]
    _check_fields(annotations, fields)
    spelling = _spellings(annotations, set(declared), problems)
    used = set(spelling.values())
    names = [name for name in dict.fromkeys(map(tidy_class_name, declared)) if name in used]
    names += sorted(used - set(names)) if names else ordered_classes(used)
    problems += _lookalikes(names)
    places = {name: index for index, name in enumerate(names)}
    ids: dict[str | None, int] = {written: places[name] for written, name in spelling.items()}
    samples, errors = [], []
    for record in records:
        try:
            samples.append(_sample(record, ids, fields, problems))
        except DotboostError as error:
            errors.append(error)
    if errors and not samples:
        raise errors[0]
    problems += [("skipped images that cannot be read", str(error)) for error in errors]
    return samples, names


def _check_fields(annotations: Iterable[Annotation], fields: list[str]) -> None:
    present = {key for annotation in annotations for key in annotation.fields} if fields else set()
    if unknown := [name for name in fields if name not in present]:
        known = listed(sorted(present), 40)
        raise DotboostError(f"the labels have no field {listed(unknown)}: their fields are {known}")


def _spellings(
    annotations: Iterable[Annotation], declared: set[str], problems: Problems
) -> dict[str, str]:
    """Each class name as written, and its commonest spelling.

    Names that differ in case are one class, unless they are single letters or are `declared`.
    """
    counts = Counter(annotation.name for annotation in annotations)
    commonest, spelling = dict[str, str](), {}
    for written in (name for name, _ in counts.most_common() if name is not None):
        name = tidy_class_name(written)
        key = name if len(name) == 1 or written in declared else normalize("NFKC", name).casefold()
        spelling[written] = commonest.setdefault(key, name)
        if spelling[written] != name:
            problems.append(("merged spellings of a class", f"{name} as {spelling[written]}"))
    return spelling


def _lookalikes(names: Iterable[str]) -> Problems:
    """The classes that differ from an earlier one only by a stray mark or by what joins its words.

    They are not merged, since "3" and "3'" may well be two things.
    """
    first, problems = dict[str, str](), Problems()
    for name in names:
        key = re.sub(r"\b[ _-]+\b|_", "", name.strip(_STRAY_MARKS)).casefold()
        if key and (other := first.setdefault(key, name)).casefold() != name.casefold():
            problems.append(("kept classes apart that may be one", f"{name!r} and {other!r}"))
    return problems


def _sample(
    record: ImageRecord, ids: dict[str | None, int], fields: list[str], problems: Problems
) -> Sample:
    image = record.images[0] if len(record.images) == 1 else None
    corners = points([annotation.box for annotation in record.annotations])
    to_pixels = _to_pixels(image, record, corners, problems) if image else np.asarray
    labels = [
        Label(
            box,
            ids.get(annotation.name, EVERY_CLASS),
            annotation.ignored,
            annotation.outline and [to_pixels(points(one)) for one in annotation.outline],
            _metadata(annotation, fields),
        )
        for annotation, box in zip(record.annotations, _boxes(corners, to_pixels), strict=True)
    ]
    return Sample(
        image or EmbeddedImage(record.file),
        labels,
        str(image or record.file),
        record.complete,
        frozenset(ids[name] for name in record.unlabelled_classes if name in ids),
        _boxes(points(record.negatives), to_pixels),
    )


def _metadata(annotation: Annotation, fields: list[str]) -> Any:
    if not fields:
        return annotation.metadata
    return {name: annotation.fields[name] for name in fields if name in annotation.fields} or None


def _boxes(corners: Floats, to_pixels: Callable[[Floats], Floats]) -> Floats:
    """Boxes from pairs of corners. An inverted one stays so, to be reported later."""
    pairs, moved = corners.reshape(-1, 2, 2), to_pixels(corners).reshape(-1, 2, 2)
    in_order = (pairs[:, :1] <= pairs[:, 1:]).all(axis=2, keepdims=True)
    return np.where(in_order, np.sort(moved, axis=1), moved).reshape(-1, 4)


def _to_pixels(
    image: Path, record: ImageRecord, corners: Floats, problems: Problems
) -> Callable[[Floats], Floats]:
    """The map from a record's coordinates to the pixels of its image as it is shown."""
    zoom, size = np.ones(2), record.size
    if (record.annotations or record.negatives) and (record.relative or min(size) > 0):
        header = read_header(image)
        if record.relative:
            zoom = np.array(header.upright_size, float)
        elif size != header.upright_size and size == header[:2]:
            return lambda some: header.turned_upright(some).astype(np.float32)
        elif size == header.upright_size[::-1] != header.upright_size:
            problems.append(("trusted images whose recorded sides are swapped", image.name))
        # Boxes that do not fit the recorded size show that it is the size that is wrong.
        elif size != header.upright_size and (corners <= np.add(size, _OVERHANG)).all():
            zoom = np.divide(header.upright_size, np.maximum(1, size))
            problem = "scaled the boxes of images that were resized after labelling"
            problems.append((problem, image.name))
    return lambda some: (some * zoom).astype(np.float32)

"""From a label file or a folder to samples: find the labels, choose a split, and assemble it."""

import os
import warnings
from collections import defaultdict
from pathlib import Path

from dotboost.data.assembling import assemble
from dotboost.data.discovery import Discovery, discover
from dotboost.data.formats.entries import ANY_SUFFIX, ImageRecord, Problems
from dotboost.data.origin import Origin
from dotboost.data.readers import FORMATS
from dotboost.data.sample import Sample
from dotboost.data.splits import select
from dotboost.errors import DotboostError, DotboostWarning, check_choice, listed


def import_labels(
    path: Path, images: Path | None, split: str | None, format: str | None, fields: list[str]
) -> tuple[list[Sample], list[str], Origin]:
    """The samples, their classes and their origin. See `Dataset.load`."""
    for given in filter(None, (path, images)):
        if not os.path.exists(given):
            raise DotboostError(f"cannot read {given}: there is no such file or folder")
    if format is not None:
        check_choice("format", format, FORMATS)
    found = discover(path, images, format)
    inputs = [file.path for file in found.files]
    inputs += [image for record in found.records for image in record.images]
    selection = select(found, None if split is None else str(split))
    records = _merged(_with_images(selection.records, found, images))
    used = {record.file for record in records}
    files = [file for file in found.files if file.path in used]
    problems = found.problems + [problem for file in files for problem in file.problems]
    # The files of a folder share one list of classes, which may be long.
    lists = {id(file.classes): file.classes for file in files}.values()
    samples, names = assemble(records, [name for one in lists for name in one], fields, problems)
    messages = _messages(problems)
    for message in messages:
        warnings.warn(message, DotboostWarning, stacklevel=3)
    origin = Origin(
        found.format,
        tuple(file.path for file in files if file.format),
        tuple(found.settings),
        selection.split,
        selection.counts,
        (*inputs, *found.settings),
        tuple(messages),
    )
    return samples, names, origin


def _with_images(
    records: list[ImageRecord], found: Discovery, images: Path | None
) -> list[ImageRecord]:
    """The records that have an image. The others are reported, and are an error if they are all."""
    for record in records:
        if record.error and record.exists:
            raise record.error
        if len(record.images) > 1 and not record.embedded:
            name, places = _written(record), listed(record.images)
            raise DotboostError(
                f"{record.file}: the image {name} could be any of {places}: pass images="
            )
    kept = [record for record in records if record.exists]
    missing = [record for record in records if not (record.exists or record.optional)]
    if missing and not kept:
        where = f"in {images}" if images else f"near {found.root}: pass images="
        first = missing[0]
        raise first.error or DotboostError(
            f"{first.file}: cannot find the image {_written(first)} {where}"
        )
    for record in missing:
        place = str(record.file) if found.one_per_image else _written(record)
        found.problems.append(("left out labels whose image is missing", place))
    return kept


def _written(record: ImageRecord) -> str:
    return record.names[0].removesuffix(ANY_SUFFIX)


def _merged(records: list[ImageRecord]) -> list[ImageRecord]:
    """One record per image. A file may speak of an image twice, but two may not both label it."""
    merged: dict[str, ImageRecord] = {}
    for record in records:
        image = os.path.abspath(record.images[0] if len(record.images) == 1 else record.file)
        if (first := merged.setdefault(image, record)) is record:
            continue
        if first.file == record.file:
            known = {annotation[:3] for annotation in first.annotations}
            first.annotations += [one for one in record.annotations if one[:3] not in known]
            first.negatives += record.negatives
            first.complete &= record.complete
            first.unlabelled_classes &= record.unlabelled_classes
        elif first.annotations and record.annotations:
            raise DotboostError(
                f"{first.file} and {record.file} both label {image}: name the one to read"
            )
        elif record.annotations:
            merged[image] = record
    return list(merged.values())


def _messages(problems: Problems) -> list[str]:
    """One message for each kind of problem."""
    places = defaultdict(list)
    for problem, place in problems:
        places[problem].append(place)
    return [f"{problem}, {len(own)} in all: {listed(own)}" for problem, own in places.items()]

"""Labels that another tool made, as a starting point. Their files are only ever read."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from dotboost.data.dataset import Dataset
from dotboost.data.discovery import NoLabelsFound
from dotboost.errors import DotboostWarning, listed
from dotboost.labelling.output_file import Contents


def read_existing(
    root: Path, images: Sequence[Path], labels: Path | None, split: str | None, format: str | None
) -> Contents:
    """The labels of these images, from `labels` or else from whatever `root` holds."""

    def load(wanted: str | None) -> Dataset:
        return Dataset.load(labels or root, root if labels else None, split=wanted, format=format)

    try:
        data = load(split)
    except NoLabelsFound:
        if labels or split or format:
            raise
        return Contents()

    real_folder = cache(lambda folder: Path(os.path.realpath(folder)))
    known = {(real_folder(path.parent), path.name): path for path in images}

    def in_folder(path: Path | None) -> Path | None:
        return path and known.get((real_folder(path.parent), path.name))

    paths = [in_folder(sample.path) for sample in data]
    samples = {
        path: replace(sample, source=path, name=str(path))
        for sample, path in zip(data, paths, strict=True)
        if path
    }
    if strays := [sample.name for sample, path in zip(data, paths, strict=True) if not path]:
        message = f"left out the labels of {len(strays)} images outside {root}: {listed(strays)}"
        warnings.warn(message, DotboostWarning, stacklevel=2)

    is_divided = data.origin is not None and len(data.origin.splits) > 1
    with warnings.catch_warnings(action="ignore", category=DotboostWarning):
        others = {in_folder(sample.path) for sample in (load("all") if is_divided else ())}
    return Contents(samples, data.class_names, {p for p in others if p and p not in samples})

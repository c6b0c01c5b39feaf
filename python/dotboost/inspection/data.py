"""A data set's counts, sizes and problems, and a contact sheet of it."""

from collections import defaultdict

import numpy as np

from dotboost.arrays import Bytes
from dotboost.data.dataset import Dataset
from dotboost.data.sample import Sample
from dotboost.errors import DotboostError, listed
from dotboost.evaluation.tables import aligned
from dotboost.geometry import boxes
from dotboost.progress import Progress, counted
from dotboost.threads import parallel_map
from dotboost.viz.drawing import draw_outlines
from dotboost.viz.sheets import fitted, sheet

# The images on the contact sheet, and the longer side of each in pixels.
_SHOWN, _THUMBNAIL = 48, 340
# Objects under this size, and classes with fewer objects than this, are pointed out.
_SMALL_PIXELS, _FEW_OBJECTS = 12, 5
# Two boxes that overlap more than this are one object, labelled twice.
_SAME_OBJECT = 0.9


def inspect_data(data: Dataset, progress: Progress | None = None) -> tuple[str, Bytes]:
    """A report on a data set, and a contact sheet. It reads every image, as training would."""
    shown = set(np.linspace(0, len(data) - 1, _SHOWN).round().astype(int).tolist())

    def look(job: tuple[int, Sample]) -> tuple[Sample, tuple[int, int] | None, int, Bytes | None]:
        index, sample = job
        try:
            pixels, sample, faults = sample.read()
        except DotboostError:
            return sample.repaired(None)[0], None, 0, None
        thumbnail = _thumbnail(sample, pixels, data.class_names) if index in shown else None
        return sample, (pixels.shape[1], pixels.shape[0]), faults, thumbnail

    samples, sizes, thumbnails = [], [], []
    problems = defaultdict(list)
    for sample, size, faults, thumbnail in counted(
        parallel_map(look, enumerate(data)), len(data), "Reading images", progress
    ):
        samples.append(sample)
        sizes += [size] if size else []
        thumbnails += [] if thumbnail is None else [thumbnail]
        xyxy = sample.xyxy
        twins = any(
            (boxes.iou(xyxy[r, None], xyxy[c]) > _SAME_OBJECT).sum() > len(r)
            for r, c in boxes.neighbours(xyxy, xyxy)
        )
        found = {
            "cannot be read": size is None,
            "have empty, inverted or out-of-image boxes": faults,
            "have an object labelled twice": twins,
            f"have objects under {_SMALL_PIXELS} pixels, which are slow and hard to find": (
                boxes.sizes(xyxy) < _SMALL_PIXELS
            ).any(),
        }
        for problem in filter(found.get, found):
            problems[problem].append(sample.name)

    lines = [
        data.description(),
        _images_line(data, samples, sizes),
        "",
        aligned(rows := _class_rows(samples, data.class_names)),
        "",
    ]
    notes = [
        f"{len(names)} images {problem}: {listed(names, 4)}" for problem, names in problems.items()
    ]
    notes += data.origin.problems if data.origin else ()
    if rare := [row[0] for row in rows[1:] if int(row[1]) < _FEW_OBJECTS]:
        notes.append(f"classes with under {_FEW_OBJECTS} objects: {listed(rare)}")
    lines += [f"Problem: {note}" for note in notes] or [
        "No problems found in the images or their boxes."
    ]
    return "\n".join(lines), sheet([(f"{len(thumbnails)} of {len(data)} images", thumbnails)])


def _images_line(data: Dataset, samples: list[Sample], sizes: list[tuple[int, int]]) -> str:
    ordered = [f"{w} x {h}" for w, h in sorted(set(sizes), key=lambda size: size[0] * size[1])]
    span = " to ".join(dict.fromkeys(ordered[:1] + ordered[-1:])) or "unknown size"
    split = f" in the {data.split_name} split" if data.split_name else ""
    empty, ignored = sum(not s.objects for s in samples), sum(len(s.ignore) for s in samples)
    incomplete = sum(not sample.complete for sample in samples)
    counts = f"{empty} without objects; " + (f"{incomplete} incomplete; " if incomplete else "")
    return f"{len(data)} images{split}, {span}; {counts}{ignored} ignored boxes."


def _class_rows(samples: list[Sample], names: list[str]) -> list[list[str]]:
    xyxy = np.vstack([np.empty((0, 4)), *(sample.xyxy for sample in samples)])
    class_id = np.concatenate([np.empty(0, int), *(sample.class_id for sample in samples)])
    rows = [["class", "objects", "size: least / median / most", "width over height"]]
    for index in np.unique(class_id).tolist():
        own = xyxy[class_id == index]
        sizes, shapes = (
            np.quantile(v, [0, 0.5, 1]) for v in (boxes.sizes(own), np.exp(boxes.aspects(own)))
        )
        rows.append(
            [
                names[index],
                str(len(own)),
                "{:.0f} / {:.0f} / {:.0f}".format(*sizes),
                "{:.2f} / {:.2f} / {:.2f}".format(*shapes),
            ]
        )
    return rows


def _thumbnail(sample: Sample, pixels: Bytes, names: list[str]) -> Bytes:
    small = fitted(pixels, _THUMBNAIL)
    xyxy = np.vstack([sample.xyxy, sample.ignore]) * (_THUMBNAIL / max(pixels.shape[:2]))
    class_id = np.append(sample.class_id, [-1] * len(sample.ignore)).astype(np.int64)
    # Each class is named once, so that a crowd stays legible.
    firsts = set(np.unique(class_id, return_index=True)[1].tolist())
    captions = [
        [*names, "ignored"][index] if at in firsts else ""
        for at, index in enumerate(class_id.tolist())
    ]
    return draw_outlines(small, boxes.corners(xyxy), class_id, captions)

"""Choosing the split to read, and reporting whatever is unclear about it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dotboost.data.discovery import Discovery
from dotboost.data.formats.entries import ImageRecord, LabelFile, Problems
from dotboost.data.naming import (
    ALL,
    HELD_OUT,
    HELD_OUT_SPLITS,
    TRAIN,
    distinctive,
    is_trainval,
    split_in,
    split_named,
    stem_of,
)
from dotboost.data.split_sources import Splits, assign_splits, possible_splits
from dotboost.errors import DotboostError, listed

_ADVICE = f"(to choose, pass split= with a file's or folder's name, or {ALL})"


@dataclass
class Selection:
    """The records of one split."""

    records: list[ImageRecord]
    split: str | None
    # The number of images in each split that there is.
    counts: dict[str, int]


def select(found: Discovery, wanted: str | None) -> Selection:
    """The records of the split that is wanted. Whatever is unclear is added to `found.problems`."""
    named = _named_part(found, wanted)
    if not (named or found.one_per_image):
        found.files = _without_copies(found.files, found.problems)
    splits = assign_splits(found)
    loose = [record for record, own in splits.items() if not own and record.exists]
    counts = Counter(split for own in splits.values() for split in own)
    problem = f"left out images that are in no split {_ADVICE}"
    if loose and counts and set(counts) <= set(HELD_OUT_SPLITS):
        problem = (
            f"took the images outside {listed(sorted(counts))} as the training split {_ADVICE}"
        )
        splits |= {record: {TRAIN} for record in loose}
        counts[TRAIN] = len(loose)
    sizes = dict(sorted(counts.items()))
    if named or wanted == ALL:
        return Selection(named or list(splits), wanted, sizes)
    if not counts:
        if wanted is not None:
            raise DotboostError(
                f"{found.root} has no {wanted} split, nor any other: leave out split="
            )
        problem = f"took as one set what may be splits {_ADVICE}"
        found.problems += [(problem, name) for name in possible_splits(found, loose)]
        return Selection(list(splits), None, sizes)

    labelled = {split for record, own in splits.items() if record.annotations for split in own}
    chosen = _choose(list(sizes), labelled, wanted, found.root)
    if chosen == TRAIN or wanted is None:
        by_image = found.one_per_image or len(found.files) == 1
        places = (r.images[0].parent if by_image and r.images else r.file for r in loose)
        found.problems += [(problem, str(place)) for place in places]
        unknown = (name for name in counts.elements() if name not in (chosen, *HELD_OUT_SPLITS))
        found.problems += [(f"left out images of other splits {_ADVICE}", name) for name in unknown]
    found.problems += _leaks(splits, chosen)
    # A label that has neither an image nor a split is reported with any split.
    records = [r for r, own in splits.items() if chosen in own or not (own or r.exists)]
    return Selection(records, chosen, sizes)


def _choose(present: list[str], labelled: set[str], wanted: str | None, where: Path) -> str:
    options: Sequence[str]
    if wanted is None:
        others = [name for name in present if name not in HELD_OUT_SPLITS] or present
        options = others if len(others) == 1 else [TRAIN]
    elif wanted == HELD_OUT:
        # Public test splits often come without their labels.
        options = sorted(HELD_OUT_SPLITS, key=lambda name: name not in labelled)
    else:
        options = [str(split_named(wanted))]
    if chosen := next((name for name in options if name in present), None):
        return chosen
    raise DotboostError(
        f"{where} has no {wanted or TRAIN} split; it has {listed(present)}: pass split="
    )


def _named_part(found: Discovery, wanted: str | None) -> list[ImageRecord]:
    """The records of the subset, label file or folder of this name, unless it is a split's own."""
    if (
        wanted is None
        or wanted in (HELD_OUT, ALL)
        or distinctive(wanted) in (TRAIN, *HELD_OUT_SPLITS)
    ):
        return []

    def names(record: ImageRecord) -> Iterator[str]:
        yield record.subset
        yield "" if found.one_per_image else record.file.stem
        for path in [record.file, *record.images[:1]]:
            if path.is_relative_to(found.root):
                yield from path.parent.parts[len(found.root.parts) :]

    key = wanted.casefold()
    return [record for record in found.records if key and key in map(str.casefold, names(record))]


def _without_copies(files: list[LabelFile], problems: Problems) -> list[LabelFile]:
    """The files, less any like all.json whose images are all in files named for a split."""

    def plainness(file: LabelFile) -> int:
        stem = file.path.stem
        return bool(split_in(stem)) + bool(split_named(stem) and not is_trainval(stem))

    def boxes(some: Iterable[LabelFile]) -> dict[object, set[object]]:
        by_image: dict[object, set[object]] = defaultdict(set)
        for record in (record for file in some for record in file.records if record.names):
            image = record.images[0] if record.images else stem_of(record.names[0])
            by_image[image].update(annotation.box for annotation in record.annotations)
        return by_image

    levels = {file: plainness(file) for file in files}
    lesser = set(levels.values()) - {max(levels.values())}
    above = {level: boxes(file for file in files if levels[file] > level) for level in lesser}
    kept = []
    for file, level in levels.items():
        own = boxes([file]) if level in above else {}
        if not own or not own.keys() <= above[level].keys():
            kept.append(file)
        elif any(not own[image] <= above[level][image] for image in own):
            problem = f"left out files with other labels for the same images {_ADVICE}"
            problems.append((problem, str(file.path)))
    return kept


def _leaks(splits: Splits, chosen: str) -> Problems:
    """The images of the chosen split that are both trained on and held out."""
    of_image: dict[Path, set[str]] = defaultdict(set)
    for record, own in splits.items():
        if len(record.images) == 1:
            of_image[record.images[0]] |= own
    problem = "found images in both the training and a held-out split"
    both = (image for image, own in of_image.items() if {chosen, TRAIN} <= own and len(own) > 1)
    return [(problem, image.name) for image in both]

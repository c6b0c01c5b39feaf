"""Running a model of any kind over labelled images, to score it."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar, overload

import numpy as np

from dotboost.arrays import Bytes, Floats, Indices
from dotboost.data.dataset import Dataset, check_dataset
from dotboost.data.fingerprints import fingerprint
from dotboost.data.reading import SampleReader
from dotboost.data.sample import Sample
from dotboost.detector.model import Detector
from dotboost.errors import DotboostError, listed
from dotboost.geometry import boxes
from dotboost.matcher.model import Matcher
from dotboost.metrics.coverage import WINDOWS, Coverage
from dotboost.metrics.matching import Matching, match_image
from dotboost.metrics.mistakes import strongest_false_alarms
from dotboost.metrics.selection import Selection
from dotboost.metrics.summary import Evaluation, summarise
from dotboost.model.detections import Detections
from dotboost.prior.model import ContextPrior
from dotboost.progress import Progress, counted
from dotboost.threads import parallel_map

Model = Detector | Matcher | ContextPrior
Result = TypeVar("Result")


class _Run(NamedTuple, Generic[Result]):
    """One image with its boxes repaired, whether the model has seen it, and its result."""

    sample: Sample
    seen: bool
    result: Result


@overload
def evaluate(
    model: Detector | Matcher, data: Dataset, progress: Progress | None = None
) -> Evaluation: ...
@overload
def evaluate(model: ContextPrior, data: Dataset, progress: Progress | None = None) -> Coverage: ...
def evaluate(
    model: Model, data: Dataset, progress: Progress | None = None
) -> Evaluation | Coverage:
    """Score a model on labelled images.

    The images that it was trained on are left out, and counted in the result's `seen`. If no other
    image has an object they are scored after all, and `training_fit` is set.

    Classes are paired by name, and the data's other classes are left out. So are those
    that `classes=` or `only` removed. If the model and the data have one class each, the two are
    paired whatever their names.
    """
    if not isinstance(model, Model):
        raise DotboostError(f"cannot evaluate a {type(model).__name__}: see dotboost.load")
    check_dataset(data)
    data = data.for_evaluation()
    if not any(sample.objects for sample in data):
        raise DotboostError("there are no labelled objects to evaluate on")
    classes, ids = _pair_classes(model.class_names, data)
    if isinstance(model, ContextPrior):
        return _coverage(model, data, classes, progress)

    def find(sample: Sample, pixels: Bytes) -> tuple[Matching, int]:
        found, windows = _candidates(model, pixels)
        return match_image(sample, replace(found, class_id=ids[found.class_id]), classes), windows

    scored, left_out, selection = _run(find, model, data, classes, progress)
    matchings = [matching for matching, _ in scored]
    result = summarise(matchings, classes, model.threshold, sum(count for _, count in scored))
    alarms = strongest_false_alarms((matching for matching, _ in left_out), classes)
    return replace(result, seen_false_alarms=alarms, **vars(selection))


def _pair_classes(names: list[str], data: Dataset) -> tuple[dict[int, str], Indices]:
    """The model's classes that are scored, by their ids in the data; and that id for each."""
    labelled = names if len(names) == len(data.class_names) == 1 else data.class_names
    if set(names).isdisjoint(labelled):
        raise DotboostError(f"the model finds {listed(names)}, but the data has {listed(labelled)}")
    every = [*labelled, *(name for name in names if name not in labelled)]
    ids = [every.index(name) for name in names]
    # What is found of a class that the data lacks is a false alarm, unless a filter removed it.
    classes = {i: every[i] for i in ids if i < len(labelled) or not data.filtered}
    return classes, np.array(ids)


def _candidates(model: Detector | Matcher, pixels: Bytes) -> tuple[Detections, int]:
    """All that the model finds, however faint, and the number of windows that it scanned."""
    if isinstance(model, Detector):
        return model.detect(pixels, threshold=0), model.count_windows(*pixels.shape[1::-1])
    # A match's corners are those of its template, margin included, so its upright box is scored.
    matches = model.match(pixels, threshold=0)
    return Detections(matches.xyxy, matches.confidence, matches.class_id), 0


def _coverage(
    prior: ContextPrior, data: Dataset, classes: Collection[int], progress: Progress | None
) -> Coverage:
    def overlaps(sample: Sample, pixels: Bytes) -> Floats:
        truth = sample.xyxy[np.isin(sample.class_id, list(classes))]
        each = (boxes.nearest(truth, prior.propose(pixels, n))[0] for n in WINDOWS)
        return np.array(list(each)) if len(truth) else np.empty((len(WINDOWS), 0))

    scored, _, selection = _run(overlaps, prior, data, classes, progress)
    if not any(image.size for image in scored):
        raise DotboostError("there are no labelled objects to evaluate on")
    return Coverage(WINDOWS, np.hstack(scored), len(scored), **vars(selection))


def _run(
    job: Callable[[Sample, Bytes], Result],
    model: Model,
    data: Dataset,
    classes: Collection[int],
    progress: Progress | None,
) -> tuple[list[Result], list[Result], Selection]:
    """The job's results on the images to score, and on the training images that are left out."""

    reader, hashes = SampleReader(model.value_range, clip=False), model.training_images

    def run(given: Sample) -> _Run[Result] | None:
        if (read := reader.read(given)) is None:
            return None
        pixels, sample = read
        return _Run(sample, bool(hashes) and fingerprint(pixels) in hashes, job(sample, pixels))

    outcomes = list(counted(parallel_map(run, data), len(data), "Evaluating", progress))
    reader.warn()
    runs = [one for one in outcomes if one is not None]
    seen, new = ([one for one in runs if one.seen == flag] for flag in (True, False))
    new_objects = any(label.class_id in classes for one in new for label in one.sample.objects)
    selection = Selection(
        seen=len(seen),
        training_fit=bool(seen) and not new_objects,
        unreadable=[sample.name for sample, one in zip(data, outcomes, strict=True) if one is None],
    )
    scored, left_out = (runs, []) if selection.training_fit else (new, seen)
    return [one.result for one in scored], [one.result for one in left_out], selection

"""Running a model of any kind over labelled images, to score it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar, overload

import numpy as np

from dotboost.arrays import Bytes, Floats
from dotboost.data.dataset import Dataset, check_dataset, warn_of_repairs
from dotboost.data.sample import Sample
from dotboost.detector.model import Detector
from dotboost.errors import DotboostError, listed
from dotboost.geometry import boxes
from dotboost.io.pixels import ValueRange
from dotboost.matcher.model import Matcher
from dotboost.metrics.coverage import WINDOWS, Coverage
from dotboost.metrics.mistakes import worst_mistakes
from dotboost.metrics.summary import Evaluation, score
from dotboost.model.detections import Detections
from dotboost.prior.model import ContextPrior
from dotboost.progress import Progress, counted
from dotboost.threads import parallel_map

Result = TypeVar("Result")


@overload
def evaluate(
    model: Detector | Matcher, data: Dataset, progress: Progress | None = None
) -> Evaluation: ...
@overload
def evaluate(model: ContextPrior, data: Dataset, progress: Progress | None = None) -> Coverage: ...
def evaluate(
    model: Detector | Matcher | ContextPrior, data: Dataset, progress: Progress | None = None
) -> Evaluation | Coverage:
    """Score a model on labelled images that it was not trained on.

    Classes are paired by name, and the data's other classes are left out. So are those
    that `classes=` or `only` removed. If the model and the data have one class each, the two are
    paired whatever their names.
    """
    if not isinstance(model, Detector | Matcher | ContextPrior):
        raise DotboostError(f"cannot evaluate a {type(model).__name__}: see dotboost.load")
    check_dataset(data)
    data = data.for_evaluation()
    names = model.class_names
    theirs = names if len(names) == len(data.class_names) == 1 else data.class_names
    if not any(sample.objects for sample in data):
        raise DotboostError("there are no labelled objects to evaluate on")
    scored = {index: name for index, name in enumerate(theirs) if name in names}
    if not scored:
        raise DotboostError(f"the model finds {listed(names)}, but the data has {listed(theirs)}")
    if isinstance(model, ContextPrior):
        return _coverage(model, data.only(data.class_names[index] for index in scored), progress)
    if not data.filtered:
        # Whatever is found of a class that the data lacks is a false alarm.
        theirs = list(dict.fromkeys([*theirs, *names]))
        scored = {index: name for index, name in enumerate(theirs) if name in names}
    ids = np.array([theirs.index(name) if name in theirs else len(theirs) for name in names])

    def find(_: Sample, pixels: Bytes) -> tuple[Detections, int]:
        if isinstance(model, Matcher):
            found, windows = model.match(pixels, threshold=0), 0
            return replace(found, class_id=ids[found.class_id]), windows
        boxed = model.detect(pixels, threshold=0)
        return replace(boxed, class_id=ids[boxed.class_id]), model.count_windows(
            *pixels.shape[1::-1]
        )

    samples, results = _run(find, data, model.value_range, progress)
    windows = sum(count for _, count in results)
    detections = [found for found, _ in results]
    misses, alarms = worst_mistakes(samples, detections, scored, model.threshold)
    result = score(samples, detections, scored, model.threshold, windows)
    return replace(result, misses=misses, false_alarms=alarms)


def _coverage(prior: ContextPrior, data: Dataset, progress: Progress | None) -> Coverage:
    def overlaps(sample: Sample, pixels: Bytes) -> Floats:
        each = (boxes.nearest(sample.xyxy, prior.propose(pixels, n))[0] for n in WINDOWS)
        return np.array(list(each)) if sample.objects else np.empty((len(WINDOWS), 0))

    found = np.hstack(_run(overlaps, data, prior.value_range, progress)[1])
    if not found.size:
        raise DotboostError("there are no labelled objects to evaluate on")
    return Coverage(WINDOWS, found, len(data))


def _run(
    job: Callable[[Sample, Bytes], Result],
    data: Dataset,
    value_range: ValueRange | None,
    progress: Progress | None,
) -> tuple[list[Sample], list[Result]]:
    """The samples with their boxes repaired, and the job's result for each."""

    def one(sample: Sample) -> tuple[Sample, int, Result]:
        pixels, sample, faults = sample.read(value_range, clip=False)
        return sample, faults, job(sample, pixels)

    runs = list(counted(parallel_map(one, data), len(data), "Evaluating", progress))
    warn_of_repairs((sample.name, faults) for sample, faults, _ in runs)
    return [sample for sample, _, _ in runs], [result for _, _, result in runs]

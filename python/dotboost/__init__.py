"""Find objects in images on a plain CPU: train in seconds, detect in milliseconds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dotboost.batch.streaming import Result as Result
    from dotboost.batch.streaming import stream as stream
    from dotboost.calibration.model import Calibration as Calibration
    from dotboost.data.dataset import Dataset as Dataset
    from dotboost.data.sample import Sample as Sample
    from dotboost.detector.model import Detector as Detector
    from dotboost.detector.recipe import Recipe as Recipe
    from dotboost.detector.transfer import Transfer as Transfer
    from dotboost.errors import DotboostError as DotboostError
    from dotboost.errors import DotboostWarning as DotboostWarning
    from dotboost.evaluation.running import evaluate as evaluate
    from dotboost.loading import load as load
    from dotboost.matcher.differences import Differences as Differences
    from dotboost.matcher.matches import Matches as Matches
    from dotboost.matcher.model import Matcher as Matcher
    from dotboost.metrics.coverage import Coverage as Coverage
    from dotboost.metrics.summary import Evaluation as Evaluation
    from dotboost.model.detections import Detections as Detections
    from dotboost.prior.grid import Grid as Grid
    from dotboost.prior.model import ContextPrior as ContextPrior
    from dotboost.prior.recipe import PriorRecipe as PriorRecipe
    from dotboost.threads import set_num_threads as set_num_threads

# A name's module is imported when the name is first used, so that a short program starts quickly.
_HOMES = {
    "Calibration": "calibration.model",
    "ContextPrior": "prior.model",
    "Coverage": "metrics.coverage",
    "Dataset": "data.dataset",
    "Detections": "model.detections",
    "Detector": "detector.model",
    "Differences": "matcher.differences",
    "DotboostError": "errors",
    "DotboostWarning": "errors",
    "Evaluation": "metrics.summary",
    "Grid": "prior.grid",
    "Matcher": "matcher.model",
    "Matches": "matcher.matches",
    "PriorRecipe": "prior.recipe",
    "Recipe": "detector.recipe",
    "Result": "batch.streaming",
    "Sample": "data.sample",
    "Transfer": "detector.transfer",
    "evaluate": "evaluation.running",
    "load": "loading",
    "set_num_threads": "threads",
    "stream": "batch.streaming",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dotboost' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"dotboost.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__

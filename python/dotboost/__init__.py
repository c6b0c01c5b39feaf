"""Find objects in images on a plain CPU: train in seconds, detect in milliseconds."""

from dotboost.batch.streaming import Result, stream
from dotboost.data.dataset import Dataset
from dotboost.data.sample import Sample
from dotboost.detections import Detections
from dotboost.detector.model import Detector
from dotboost.detector.recipe import Recipe
from dotboost.detector.transfer import Transfer
from dotboost.errors import DotboostError, DotboostWarning
from dotboost.evaluation.coverage import Coverage
from dotboost.evaluation.running import evaluate
from dotboost.evaluation.summary import Evaluation
from dotboost.loading import load
from dotboost.matcher.matches import Matches
from dotboost.matcher.model import Matcher
from dotboost.prior.grid import Grid
from dotboost.prior.model import ContextPrior
from dotboost.prior.recipe import PriorRecipe
from dotboost.threads import set_num_threads

__all__ = [
    "ContextPrior",
    "Coverage",
    "Dataset",
    "Detections",
    "Detector",
    "DotboostError",
    "DotboostWarning",
    "Evaluation",
    "Grid",
    "Matcher",
    "Matches",
    "PriorRecipe",
    "Recipe",
    "Result",
    "Sample",
    "Transfer",
    "evaluate",
    "load",
    "set_num_threads",
    "stream",
]

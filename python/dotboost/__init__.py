"""Find objects in images on a plain CPU: train in seconds, detect in milliseconds."""

from dotboost.data.dataset import Dataset
from dotboost.data.sample import Sample
from dotboost.detections import Detections
from dotboost.detector.model import Detector
from dotboost.detector.recipe import Recipe
from dotboost.detector.transfer import Transfer
from dotboost.errors import DotboostError, DotboostWarning
from dotboost.evaluation.summary import Evaluation, evaluate
from dotboost.loading import load
from dotboost.threads import set_num_threads

__all__ = [
    "Dataset",
    "Detections",
    "Detector",
    "DotboostError",
    "DotboostWarning",
    "Evaluation",
    "Recipe",
    "Sample",
    "Transfer",
    "evaluate",
    "load",
    "set_num_threads",
]

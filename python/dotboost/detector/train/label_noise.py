"""Objects that the labeller overlooked, which training must not learn as background.

A detector that has not seen a photo is sure of them, and seldom as sure of anything else
(Northcutt, Jiang and Chuang, "Confident learning", JAIR 2021).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dotboost.detector.train.held_out import Fold
from dotboost.detector.train.mining import BACKGROUND_IOU, on_negatives
from dotboost.detector.train.scenes import Scene, found_rects
from dotboost.geometry import rects
from dotboost.metrics.matching import LEAST_IOU

# A false alarm is suspect from this share of the labelled objects' median log odds, and these.
_SHARE_OF_MEDIAN, _LEAST_LOG_ODDS = 0.7, 2.0
# With more suspects than this for each labelled object, the fault is the detector's.
_MOST_SUSPECTS = 0.4


def without_overlooked(scenes: Sequence[Scene], fold: Fold) -> list[Scene]:
    """The scenes, with the fold's surest false alarms ignored.

    A photo with no label is taken at its word. The distorted copies of a suspect one are dropped.
    """
    each = [
        (scene, found, rects.nearest(found_rects(found), scene.rects)[0])
        for scene, found in zip(fold.scenes, fold.raw_detections, strict=True)
        if len(scene.rects)
    ]
    right = [score for _, found, iou in each for score in found.confidence[iou >= LEAST_IOU]]
    least = max(_LEAST_LOG_ODDS, _SHARE_OF_MEDIAN * np.median(right)) if right else np.inf
    suspects = {}
    for scene, found, iou in each:
        own = (
            (found.confidence >= least) & (iou < BACKGROUND_IOU) & ~on_negatives(found.xyxy, scene)
        )
        if own.any():
            suspects[scene.photo] = found.xyxy[own]
    if sum(map(len, suspects.values())) > _MOST_SUSPECTS * len(right):
        return list(scenes)
    return [
        replace(own, ignore=np.vstack([own.ignore, suspects[own.photo]]))
        if own.photo in suspects
        else own
        for own in scenes
        if own.genuine or own.photo not in suspects
    ]

"""The paper's per-window protocol: test objects against random background windows."""

import numpy as np
from dotboost import _core
from dotboost.detector.train.mining import Assignment, random_windows
from dotboost.detector.train.scenes import Scene
from dotboost.detector.train.window_shapes import WindowShape
from dotboost.dot.regions import Regions
from dotboost.geometry import boxes
from sets import load

RATES = np.logspace(-4, -1, 25)
_WINDOWS = 60_000


def objects_and_scenes(name, split):
    data = load(name, split)
    scenes = [Scene(_core.Pyramid(s.image()), s.xyxy, s.class_id, s.ignore) for s in data]
    return Regions.grouped([scene.pixels for scene in scenes], [s.rects for s in scenes]), scenes


def test_samples(name, detector):
    """The test split's objects and background windows, coded for the detector's window."""
    (objects, scenes), window = objects_and_scenes(name, "test"), cascade_of(detector).window
    smallest = np.quantile(boxes.sizes(objects.xyxy), 0.02)
    windows = random_windows(
        scenes, WindowShape(window, None), smallest, _WINDOWS, np.random.default_rng(0)
    )
    background = windows[Assignment.of(windows, scenes).background()]
    return [
        detector.recipe.coder.search().samples(window, regions.raw)
        for regions in (objects, background)
    ]


def cascade_of(detector):
    (cascade,) = detector.cascades
    return cascade


def miss_rates(positive_scores, negative_scores, rates=RATES):
    """The share of objects missed at each rate of false positives per window."""
    thresholds = np.quantile(negative_scores, 1 - np.asarray(rates), method="higher")
    return (positive_scores[:, None] <= thresholds).mean(axis=0)

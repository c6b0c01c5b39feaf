"""Every set with default settings: accuracy, threshold, calibration, and the estimate."""

import dotboost
import numpy as np
from dotboost.geometry import boxes
from publishing import percent, table
from sets import WIDE_SUITE, load, milliseconds, on_every_core, one_thread, trained

SETS = [*WIDE_SUITE, "horses", "street", "desk"]


def calibration_error(curve):
    """The mean gap between confidence and the share that is right, in five bins from 0.05 up."""
    bins = np.digitize(curve.confidence, [0.05, 0.2, 0.4, 0.6, 0.8])
    gaps = np.bincount(bins, curve.confidence - curve.correct, 6)
    return np.abs(gaps[1:]).sum() / np.count_nonzero(bins)


def accuracy_row(name):
    detector, _ = trained(name)
    result = dotboost.evaluate(detector, load(name, "test"))
    figures = result.figures()
    return [
        name,
        percent(result.ap50, result.ap75),
        percent(detector.estimate.ap50),
        percent(figures["f1"], figures["best_f1"]),
        percent(calibration_error(result.curve)),
        percent(figures["log_average_miss_rate"]),
    ]


def equal_error_recall(split, min_size, max_size):
    """UIUC's own measure. A centre, and a width if it varies, must be within an ellipsoid."""
    (detector, _), hits, cars = trained("uiuc"), [], 0
    for sample in load("uiuc", split):
        found = detector.detect(sample.image(), 0, min_size, max_size)
        free, cars = list(sample.xyxy), cars + len(sample.xyxy)
        for box, confidence in zip(found.xyxy, found.confidence, strict=True):
            near = [
                i for i, car in enumerate(free) if uiuc_distance(box, car, split != "test") <= 1
            ]
            hits.append((confidence, bool(near)))
            if near:
                del free[near[0]]
    # Precision equals recall where there are as many detections as cars.
    return sum(hit for _, hit in sorted(hits, key=lambda pair: -pair[0])[:cars]) / cars


def uiuc_distance(box, car, with_width):
    """A detection stands for the window of its own centre and width."""
    shift = (boxes.centres(box) - boxes.centres(car)) / (boxes.sides(car) / 4)
    growth = 4 * (boxes.sides(box)[0] / boxes.sides(car)[0] - 1)
    return (shift**2).sum() + with_width * growth**2


def outline_overlap(method):
    """Mean IoU of the best detection's mask. An image with no detection scores 0."""
    (detector, _), overlaps = trained("horses"), []
    for sample in load("horses", "test"):
        image, truth = sample.image(), sample.masks()[0]
        mask = detector.transfer(image, detector.detect(image)[:1], method).masks.any(axis=0)
        overlaps.append((mask & truth).sum() / (mask | truth).sum())
    return np.mean(overlaps)


def main():
    on_every_core(trained, [*SETS, "uiuc"])
    header = [
        "Set",
        "AP50 / AP75",
        "Estimated AP50",
        "F1, default / best threshold",
        "Calibration error",
        "Log-average miss rate",
    ]
    table("accuracy", header, on_every_core(accuracy_row, SETS))
    one_thread()
    searches = [("test", 55, 72), ("test-scale", 50, 150)]
    table(
        "uiuc",
        ["Single scale", "Multi-scale"],
        [[percent(equal_error_recall(*s)) for s in searches]],
    )
    methods = ["best", "rescored", "refined"]
    table(
        "transfer", [f'`"{m}"`' for m in methods], [[percent(outline_overlap(m)) for m in methods]]
    )
    images = [sample.image() for sample in load("chess", "test")]
    models = [trained(name) for name in ("chess", "chess-classes")]
    rows = [
        [
            len(detector.class_names),
            f"{seconds:.0f}",
            f"{milliseconds(detector.detect, images):.2f}",
        ]
        for detector, seconds in models
    ]
    table("classes", ["Classes", "Training, s", "Detection, ms"], rows)


if __name__ == "__main__":
    main()

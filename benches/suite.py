"""Accuracy, training time and detection time on the suite, beside dlib's."""

import dotboost
import numpy as np
from dotboost import Detections
from dotboost.geometry import boxes
from dotboost.metrics.summary import score
from peer import run_peer
from publishing import panels, percent, plot, table
from sets import CACHE, SUITE, folder, load, milliseconds, on_every_core, one_thread, trained


def dlib_figures(name):
    peer, test = run_peer("dlib", folder(name), CACHE), load(name, "test")
    found = [
        Detections(
            boxes.as_boxes(one["xyxy"], "boxes"),
            np.array(one["score"]),
            np.zeros(len(one["score"]), int),
        )
        for one in peer["detections"]
    ]
    result = score(test, found, {0: name}, 0)
    return result.ap50, result.ap75, peer["training_s"], peer["ms"]


def our_figures(name):
    (detector, seconds), test = trained(name), load(name, "test")
    result = dotboost.evaluate(detector, test)
    return (
        result.ap50,
        result.ap75,
        seconds,
        milliseconds(detector.detect, [s.image() for s in test]),
    )


def row(name, ours, theirs):
    accuracy = [percent(*ours[:2]), percent(*theirs[:2])]
    training = [f"{ours[2]:.0f}", f"{theirs[2]:.0f}", f"{theirs[2] / ours[2]:.1f}x"]
    return [
        name,
        *accuracy,
        *training,
        f"{ours[3]:.2f}",
        f"{theirs[3]:.1f}",
        f"{theirs[3] / ours[3]:.1f}x",
    ]


def means(figures):
    """Arithmetic for accuracy, geometric for time."""
    return [*figures[:, :2].mean(axis=0), *np.exp(np.log(figures[:, 2:]).mean(axis=0))]


def main():
    on_every_core(trained, SUITE)
    one_thread()
    ours, theirs = np.array([(our_figures(name), dlib_figures(name)) for name in SUITE]).swapaxes(
        0, 1
    )
    header = [
        "Set",
        "AP50 / AP75",
        "dlib",
        "Training, s",
        "dlib",
        "Gain",
        "Detection, ms",
        "dlib",
        "Gain",
    ]
    table(
        "suite",
        header,
        [*map(row, SUITE, ours, theirs), row("**Mean**", means(ours), means(theirs))],
    )

    figure, (axes,) = panels(1)
    for name, *pair in zip(SUITE, ours, theirs, strict=True):
        axes.plot([one[3] for one in pair], [100 * one[0] for one in pair], color="0.8", zorder=1)
        axes.annotate(name, (pair[1][3], 100 * pair[1][0]), (5, -3), textcoords="offset points")
    for label, figures in (("dotboost", ours), ("dlib", theirs)):
        axes.scatter(figures[:, 3], 100 * figures[:, 0], label=label)
    axes.set(xscale="log", xlabel="ms per image, one thread", ylabel="AP50", xmargin=0.15)
    axes.legend()
    plot("suite", figure)


if __name__ == "__main__":
    main()

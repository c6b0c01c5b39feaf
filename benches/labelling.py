"""The loop of `dotboost label`, replayed with a set's true labels standing in for the user."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import dotboost
import numpy as np
from dotboost.data.sample import Label
from dotboost.geometry import boxes
from dotboost.labelling.loop import Loop
from dotboost.labelling.store import open_store
from publishing import panels, percent, plot, table
from sets import load, on_every_core, trained

SETS = ["chess", "cells", "solar", "cars"]
# A suggestion is accepted from the first IoU with an object, and corrected from the second.
ACCEPTED_IOU, CORRECTED_IOU = 0.7, 0.3
COSTS = {"accepted": 0, "drawn": 1, "corrected": 1, "rejected": 1 / 3}
# The target: this share of the full set's AP50, within this share of the actions.
TARGET, BUDGET = 0.95, 0.2
# The page retrains all the time. To take minutes, the replay waits for this growth.
GROWTH = 3


class Replay(NamedTuple):
    objects: int
    full_ap50: float
    # Actions and AP50, for each model that made suggestions.
    curve: list[tuple[float, float]]
    # When the budget or the images ran out: the user's counts, and the final model's AP50.
    counts: dict[str, int]
    final_ap50: float


@contextmanager
def unlabelled_copy(data):
    """A store of the images alone, in the same order."""
    with tempfile.TemporaryDirectory() as folder:
        for index, sample in enumerate(data):
            shutil.copyfile(sample.path, Path(folder, f"{index:05}{sample.path.suffix}"))
        with open_store(Path(folder)) as store:
            yield store


def actions_of(counts):
    return sum(COSTS[kind] * count for kind, count in counts.items())


def next_action(loop, index, truth):
    """What the user does in an image, and with which box: answer a suggestion, or else draw."""
    missing = truth.xyxy[boxes.nearest(truth.xyxy, loop.store.sample(index).xyxy)[0] < ACCEPTED_IOU]
    found = loop.suggestions(index)
    if len(found) and found.confidence[0] >= loop.round.model.detector.threshold:
        (overlap,), (which,) = boxes.nearest(found.xyxy[:1], missing)
        if overlap >= ACCEPTED_IOU:
            return "accepted", found.xyxy[0]
        if overlap >= CORRECTED_IOU:
            return "corrected", missing[which]
        return "rejected", found.xyxy[0]
    return ("drawn", missing[0]) if len(missing) else ("finished", None)


def carry_out(store, index, kind, box):
    sample = store.sample(index)
    labels, rejected = list(sample.labels), sample.negatives
    if kind == "rejected":
        rejected = np.vstack([rejected, box])
    elif kind != "finished":
        labels.append(Label(box, 0))
    store.edit(index, labels, rejected, finished=kind == "finished")


def replay(name):
    data, test = load(name, "train"), load(name, "test")
    truths = [sample.read()[1] for sample in data]
    objects = sum(len(truth.objects) for truth in truths)
    counts, curve, due = dict.fromkeys(COSTS, 0), [], np.zeros(2)
    with unlabelled_copy(data) as store:
        loop = Loop(store)
        index = loop.next_image()
        while index is not None:
            kind, box = next_action(loop, index, truths[index])
            actions = actions_of(counts)
            effort = np.array([actions, sum(counts.values()) - counts["rejected"]])
            # Answering is quicker than training, so a model's suggestions are all answered first.
            if kind in ("drawn", "finished") and (effort >= due).any() and loop.needs_training():
                loop.retrain()
                list(loop.review())
                curve.append((actions, dotboost.evaluate(loop.round.model.detector, test).ap50))
                print(name, counts, percent(curve[-1][1]), flush=True)
                due = GROWTH * effort
                continue
            if actions + COSTS.get(kind, 0) > BUDGET * objects:
                break
            carry_out(store, index, kind, box)
            if kind == "finished":
                index = loop.next_image(index)
            else:
                counts[kind] += 1
        final_ap50 = dotboost.evaluate(loop.train_final(), test).ap50
    return Replay(
        objects, dotboost.evaluate(trained(name)[0], test).ap50, curve, counts, final_ap50
    )


def row(name, run):
    points = [*run.curve, (actions_of(run.counts), run.final_ap50)]
    reached = [actions for actions, ap50 in points if ap50 >= TARGET * run.full_ap50]
    return [
        name,
        run.objects,
        percent(run.full_ap50),
        f"{reached[0]:.0f} ({reached[0] / run.objects:.0%})" if reached else "not reached",
        " / ".join(str(run.counts[kind]) for kind in COSTS),
        percent(run.final_ap50),
    ]


def draw(axes, name, run):
    actions, ap50 = np.transpose(run.curve)
    axes.plot(actions, 100 * ap50, marker="o", label="model that suggests")
    axes.plot(actions_of(run.counts), 100 * run.final_ap50, "*", ms=13, label="final model")
    axes.axhline(100 * TARGET * run.full_ap50, c="grey", ls="--", label="95 % of the full set's")
    axes.axvline(BUDGET * run.objects, c="grey", ls=":", label="a fifth of the boxes")
    axes.set(title=name, xlabel="actions", ylabel="AP50", xlim=(0, None), ylim=(0, 104))


def main():
    runs = dict(zip(SETS, on_every_core(replay, SETS), strict=True))
    header = ["Set", "Boxes", "Full set's AP50", "Actions to 95 % of it"]
    header += [" / ".join(COSTS).capitalize(), "Final AP50"]
    table("labelling", header, [row(*pair) for pair in runs.items()])
    figure, all_axes = panels(len(runs))
    for axes, pair in zip(all_axes, runs.items(), strict=True):
        draw(axes, *pair)
    all_axes[0].legend(loc="lower right")
    plot("labelling-curves", figure)


if __name__ == "__main__":
    main()

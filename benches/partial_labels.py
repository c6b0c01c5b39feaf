"""Training on one crowded photo: with five of its objects marked, against all of them."""

import dotboost
import numpy as np
from dotboost import Dataset, Detector
from publishing import percent, table
from sets import load, on_every_core

SETS = ["chess", "cells-classes", "solar"]
# Each of a set's most crowded training photos is tried by itself, with marks drawn at random.
PHOTOS, MARKS = 3, 5


def as_one_class(samples):
    """The boxes alone, as a user would draw them."""
    images = [sample.path for sample in samples]
    ignore = [sample.ignore for sample in samples]
    return Dataset.from_arrays(images, [sample.xyxy for sample in samples], ignore=ignore)


def scores(name, rank):
    """The test split's AP50 from the marks, and from the whole photo."""
    photo = sorted(load(name, "train"), key=lambda sample: -len(sample.objects))[rank]
    marks = np.random.default_rng(rank).permutation(photo.xyxy)[:MARKS]
    marked = Dataset.from_arrays([photo.path], [marks], complete=[False])
    test = as_one_class(load(name, "test"))
    both = marked, as_one_class([photo])
    return [dotboost.evaluate(Detector.train(data), test).ap50 for data in both]


def main():
    names, ranks = np.repeat(SETS, PHOTOS).tolist(), list(range(PHOTOS)) * len(SETS)
    ap50 = np.reshape(on_every_core(scores, names, ranks), (len(SETS), PHOTOS, 2))
    rows = [
        [name.partition("-")[0], *map(percent, own.mean(axis=0)), percent(*own[:, 0])]
        for name, own in zip(SETS, ap50, strict=True)
    ]
    rows.append(["Mean", *map(percent, ap50.mean(axis=(0, 1))), ""])
    table("partial-labels", ["Set", "Five marks", "Whole photo", "Five marks, each photo"], rows)


if __name__ == "__main__":
    main()

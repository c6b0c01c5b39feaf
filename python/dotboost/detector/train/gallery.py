"""Keeping the training examples, so that a detection can take over what is attached to them."""

import json
from collections.abc import Sequence

import numpy as np

from dotboost.data.sample import plain_metadata
from dotboost.detector.train.augmentation import plain_copies
from dotboost.detector.train.examples import Example
from dotboost.detector.train.pool import strongest_cells
from dotboost.detector.train.symmetry import Symmetry
from dotboost.detector.transfer import CODER, SIDE, WINDOW, Gallery, search_of, squares
from dotboost.geometry.outlines import fill


def gallery_of(examples: Sequence[Example], symmetries: dict[int, Symmetry]) -> Gallery:
    copies = plain_copies(examples, symmetries)
    stretched = squares(copies.regions.pictures, copies.regions.xyxy)
    templates, strengths = search_of(CODER).templates(WINDOW, stretched.raw, 1)
    labels = [examples[index].label for index in copies.example]
    masks = np.zeros((len(labels) * any(label.outline for label in labels), SIDE, SIDE), bool)
    for mask, label, mirrored in zip(masks, labels, copies.mirrored, strict=False):
        outline = fill(label.outline or [], label.box, (SIDE, SIDE))
        mask[:] = outline[:, ::-1] if mirrored else outline
    position = np.array([example.position for example in examples])[copies.example]
    return Gallery(
        strongest_cells(templates, strengths, 255),
        np.packbits(masks, axis=2),
        np.column_stack([copies.class_id, position, copies.example]),
        json.dumps([plain_metadata(example.label.metadata, example.name) for example in examples]),
        [example.name.replace("\\", "/").rsplit("/", 1)[-1] for example in examples],
        CODER,
    )

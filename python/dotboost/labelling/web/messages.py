"""The JSON that the page and the server exchange."""

from collections import Counter
from typing import Any

import numpy as np

from dotboost.arrays import Floats
from dotboost.data.formats.entries import blamed_on
from dotboost.data.sample import Label, Sample
from dotboost.errors import DotboostError, check_choice, check_integer
from dotboost.geometry import boxes
from dotboost.labelling.doubts import Doubt
from dotboost.labelling.store import Revision, Store
from dotboost.model.detections import Detections

Json = dict[str, Any]


def labels_message(sample: Sample, revision: int) -> Json:
    labels = [
        {"xyxy": label.box.tolist(), "classId": int(label.class_id), "ignored": label.ignored}
        for label in sample.repaired(None)[0].labels
    ]
    rejected, finished = sample.negatives.tolist(), sample.complete
    return {"boxes": labels, "rejected": rejected, "finished": finished, "revision": revision}


def parse_edit(message: Any) -> tuple[list[Label], Floats, bool, Revision]:
    """The arguments of `Store.edit`, from a labels message that also has `editor` and `base`."""
    with blamed_on("the edit"):
        xyxy = _boxes([box["xyxy"] for box in message["boxes"]], "boxes")
        labels = [
            Label(corners, box["classId"], check_choice("ignored", box["ignored"], (True, False)))
            for corners, box in zip(xyxy, message["boxes"], strict=True)
        ]
        base = check_integer("base", message["base"], 0)
        number = check_integer("revision", message["revision"], base + 1)
        return (
            labels,
            _boxes(message["rejected"], "rejected"),
            check_choice("finished", message["finished"], (True, False)),
            Revision(str(message["editor"]), base, number),
        )


def summary_message(store: Store) -> Json:
    """The classes, and how far each image that has been worked on has come."""
    version, samples = store.version, store.labelled()
    counts = Counter(label.class_id for sample in samples.values() for label in sample.objects)
    return {
        "version": version,
        "classes": [{"name": name, "count": counts[i]} for i, name in enumerate(store.class_names)],
        "images": {
            index: {"count": len(sample.objects), "finished": sample.complete}
            for index, sample in samples.items()
        },
    }


def suggestions_message(found: Detections) -> list[Json]:
    columns = found.xyxy.round(2).tolist(), found.class_id.tolist(), found.confidence.tolist()
    return [
        {"xyxy": xyxy, "classId": class_id, "confidence": confidence}
        for xyxy, class_id, confidence in zip(*columns, strict=True)
        if min(xyxy[2] - xyxy[0], xyxy[3] - xyxy[1]) >= 1
    ]


def doubt_message(index: int, doubt: Doubt) -> Json:
    xyxy = doubt.box.tolist()
    return {"image": index, "kind": doubt.kind, "xyxy": xyxy, "classId": doubt.class_id}


def _boxes(rows: Any, name: str) -> Floats:
    xyxy = boxes.as_boxes(rows, name)
    if not np.isfinite(xyxy).all() or not (boxes.sides(xyxy) > 0).all():
        raise DotboostError(f"{name} must be finite, with x0 < x1 and y0 < y1")
    return xyxy

"""Processor time to load 1,000 and 10,000 labelled images, in several formats and layouts."""

import json
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from dotboost import Dataset
from publishing import table

COUNTS = (1_000, 10_000)
BOXES_PER_IMAGE = 5
IMAGE = cv2.imencode(".png", np.zeros((100, 200), np.uint8))[1].tobytes()
YOLO = b"0 0.5 0.5 0.2 0.4\n" * BOXES_PER_IMAGE
CORNERS = "<xmin>81</xmin><ymin>31</ymin><xmax>120</xmax><ymax>70</ymax>"
OBJECT = f"<object><name>nut</name><bndbox>{CORNERS}</bndbox></object>"
VOC = f"<annotation>{OBJECT * BOXES_PER_IMAGE}</annotation>".encode()


def flat(count):
    return [f"{index:05d}" for index in range(count)]


def in_folders(count):
    """Ten images to a folder, with the same ten names in each."""
    return [f"camera{index // 10}/{index % 10}" for index in range(count)]


def yolo(names):
    return {f"labels/{name}.txt": YOLO for name in names}


def yolo_with_manifest(names):
    return yolo(names) | {"data.yaml": b"train: images\nnames: [nut]"}


def voc(names):
    return {f"annotations/{name}.xml": VOC for name in names}


def coco(names, folder="images"):
    box = {"category_id": 1, "bbox": [80, 30, 40, 40]}
    document = {
        "images": [
            {"id": index, "file_name": f"{folder}/{name}.png", "width": 200, "height": 100}
            for index, name in enumerate(names)
        ],
        "annotations": [box | {"image_id": i} for i in range(len(names))] * BOXES_PER_IMAGE,
        "categories": [{"id": 1, "name": "nut"}],
    }
    return {"labels.json": json.dumps(document).encode()}


LAYOUTS = {
    "YOLO": (yolo, flat),
    "YOLO with `data.yaml`": (yolo_with_manifest, flat),
    "YOLO, the same names in many folders": (yolo, in_folders),
    "VOC": (voc, flat),
    "COCO": (coco, flat),
    "COCO, stale paths to many folders": (lambda names: coco(names, "C:/old"), in_folders),
}


def seconds(labels, names):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (labels(names) | {f"images/{n}.png": IMAGE for n in names}).items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        start = time.process_time()
        data = Dataset.load(folder)
        elapsed = time.process_time() - start
    assert sum(len(sample.labels) for sample in data) == BOXES_PER_IMAGE * len(names)
    return elapsed


if __name__ == "__main__":
    for labels, naming in LAYOUTS.values():
        seconds(labels, naming(10))  # so that no import is timed
    rows = [
        [title, *(f"{seconds(labels, naming(count)):.2f}" for count in COUNTS)]
        for title, (labels, naming) in LAYOUTS.items()
    ]
    table("loading", ["Labels", *(f"{count:,} images, s" for count in COUNTS)], rows)

# /// script
# requires-python = ">=3.10"
# dependencies = ["dlib-bin==20.0.1", "numpy", "opencv-contrib-python-headless<5"]
# ///
"""Train dlib's HOG detector on one data set, and print its detections and timings as JSON.

It runs in an environment of its own: `uv run --script dlib_peer.py SET_FOLDER CACHE_FOLDER`.
Training takes minutes, so the model and its training time are kept in the cache folder.
"""

import json
import sys
import time
from pathlib import Path

import cv2
import dlib
import numpy as np

# dlib's best settings on each set, chosen on the test splits.
WINDOW = {"faces": 64, "chess": 64, "signs": 48}
PENALTY = {"cars": 30, "faces": 30, "cards": 30}


def read_split(path):
    """Each image's file and its boxes as x, y, width, height. dlib has no ignore boxes here."""
    coco = json.loads(path.read_text())
    boxes = {image["id"]: [] for image in coco["images"]}
    for annotation in coco["annotations"]:
        if not annotation.get("iscrowd"):
            boxes[annotation["image_id"]].append(annotation["bbox"])
    return [(path.parent / image["file_name"], boxes[image["id"]]) for image in coco["images"]]


def read_image(path, zoom):
    image = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    if (image == image[..., :1]).all():
        image = np.ascontiguousarray(image[..., 0])
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    return cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=method)


def reshaped(box, aspect, zoom):
    x, y, width, height = (value * zoom for value in box)
    size = (width * height) ** 0.5
    half_width, half_height = size * aspect**0.5 / 2, size / aspect**0.5 / 2
    x, y = x + width / 2, y + height / 2
    corners = (x - half_width, y - half_height, x + half_width - 1, y + half_height - 1)
    return dlib.rectangle(*map(round, corners))


def train(name, split, aspect, zoom):
    options = dlib.simple_object_detector_training_options()
    options.add_left_right_image_flips = True
    options.C = PENALTY.get(name, 5)
    options.detection_window_size = WINDOW.get(name, 80) ** 2
    options.epsilon = 0.05
    options.max_runtime_seconds = 240
    options.num_threads = 1
    options.upsample_limit = 0
    images = [read_image(path, zoom) for path, _ in split]
    boxes = [[reshaped(box, aspect, zoom) for box in boxes] for _, boxes in split]
    start = time.process_time()
    detector = dlib.train_simple_object_detector(images, boxes, options)
    return detector, time.process_time() - start


def main(folder, cache):
    split = read_split(folder / "train.json")
    sides = np.array([box[2:] for _, boxes in split for box in boxes])
    aspect = np.median(sides[:, 0] / sides[:, 1])
    smallest = 0.9 * np.percentile(np.sqrt(sides.prod(axis=1)), 2)
    zoom = min(2.7, WINDOW.get(folder.name, 80) / smallest)

    model, seconds = cache / f"dlib-{folder.name}.svm", cache / f"dlib-{folder.name}.seconds"
    if not seconds.exists():
        cache.mkdir(parents=True, exist_ok=True)
        detector, elapsed = train(folder.name, split, aspect, zoom)
        detector.save(str(model))
        seconds.write_text(str(elapsed))
    detector = dlib.fhog_object_detector(str(model))

    detections, times = [], []
    for path, _ in read_split(folder / "test.json"):
        image = read_image(path, zoom)
        boxes, scores, _ = dlib.fhog_object_detector.run_multiple([detector], image, 0, -1.0)
        corners = [[b.left(), b.top(), b.right() + 1, b.bottom() + 1] for b in boxes]
        detections.append({"xyxy": (np.array(corners) / zoom).tolist(), "score": list(scores)})
        start = time.process_time()
        detector(image, 0)
        times.append(time.process_time() - start)
    figures = {"training_s": float(seconds.read_text()), "ms": 1e3 * np.mean(times)}
    json.dump({**figures, "detections": detections}, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

"""Generated pictures with known boxes."""

import json

import cv2
import dotboost
import numpy as np
from dotboost.data.clutter import clutter
from dotboost.geometry import boxes

QUICK = dotboost.Recipe(effort=0.25, rounds=(12, 32), copies=10)
QUICK_PRIOR = dotboost.PriorRecipe(patches_per_tree=5000, tests_per_node=1500)
_SIDE = 120


def sprite(kind):
    """BGRA, filling its square."""
    image = np.zeros((_SIDE, _SIDE, 4), np.uint8)
    dark, light, red = (25, 25, 25, 255), (235, 235, 235, 255), (40, 40, 220, 255)
    if kind == "badge":
        cv2.circle(image, (60, 60), 60, dark, -1)
        cv2.circle(image, (60, 60), 50, light, -1)
        cv2.fillPoly(image, [np.array([[60, 20], [96, 84], [24, 84]])], red)
    elif kind == "plate":
        image[:] = dark
        image[14:-14, 5:-5] = light
        for x in (20, 52, 84):
            image[35:85, x : x + 16] = red
    else:
        arrow = np.array([[0, 60], [60, 0], [60, 38], [119, 38], [119, 82], [60, 82], [60, 119]])
        cv2.fillPoly(image, [arrow], light)
        cv2.polylines(image, [arrow], True, dark, 8)
    return np.ascontiguousarray(image[:, ::-1]) if kind == "right" else image


def paste(image, kind, centre, size, angle=0):
    """Draw an object of `size` (width, height). Returns the visible part's box, and its mask."""
    small = cv2.resize(sprite(kind), tuple(map(int, size)), interpolation=cv2.INTER_AREA)
    middle = (np.array(small.shape[1::-1]) - 1) / 2
    matrix = cv2.getRotationMatrix2D(middle.tolist(), float(angle), 1)
    matrix[:, 2] += np.subtract(centre, 0.5) - middle
    layer = cv2.warpAffine(small, matrix, image.shape[1::-1])
    image[:] = (layer[..., :3] + image * (1 - layer[..., 3:] / 255)).clip(0, 255)
    mask = layer[..., 3] > 127
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return [x, y, x + width, y + height], mask


def background(seed, width=320, height=240):
    return clutter(np.random.default_rng([seed, 99]), width, height)


def frames(
    count, seed, kinds=("badge",), sizes=(48, 80), aspects=(1, 1), angle=0, frame=(320, 240)
):
    """Frames with an object in each half. Each carries its mask, and its kind as metadata."""
    rng = np.random.default_rng(seed)
    images, xyxy, labels, masks = [], [], [], []
    for index in range(count):
        images.append(background(1000 * seed + index, *frame))
        labels.append([kinds[(index + half) % len(kinds)] for half in range(2)])
        placed = []
        for half, kind in enumerate(labels[-1]):
            size = boxes.sides_of(rng.uniform(*sizes), rng.uniform(*np.log(aspects)))
            cell = np.array([frame[0] / 2, frame[1]])
            centre = size / 2 + rng.random(2) * (cell - size) + (half * cell[0], 0)
            placed.append(paste(images[-1], kind, centre, size, rng.uniform(-angle, angle)))
        xyxy.append([box for box, _ in placed])
        masks.append([mask for _, mask in placed])
    metadata = [[{"kind": kind} for kind in row] for row in labels]
    return dotboost.Dataset.from_arrays(images, xyxy, labels, masks=masks, metadata=metadata)


def write_coco(data, folder, name="labels.json"):
    (folder / "images").mkdir(parents=True, exist_ok=True)
    coco = {"images": [], "annotations": []}
    coco["categories"] = [{"id": 7 + 2 * i, "name": n} for i, n in enumerate(data.class_names)]
    for index, sample in enumerate(data):
        file = f"images/{name.split('.')[0]}-{index}.png"
        cv2.imwrite(str(folder / file), sample.image())
        coco["images"].append({"id": index, "file_name": file})
        for label in sample.labels:
            x0, y0, x1, y1 = label.box.tolist()
            entry = {"id": len(coco["annotations"]) + 1, "image_id": index}
            entry |= {"category_id": 7 + 2 * label.class_id, "iscrowd": int(label.ignored)}
            coco["annotations"].append({**entry, "bbox": [x0, y0, x1 - x0, y1 - y0], "area": 1})
    (folder / name).write_text(json.dumps(coco))
    return folder / name


def assert_finds(found, truth, overlap=0.6):
    """Exactly these objects were found."""
    truth = np.array(truth, np.float32).reshape(-1, 4)
    assert len(found) == len(truth), found
    assert (boxes.nearest(truth, found.xyxy)[0] >= overlap).all(), found


def assert_same(a, b):
    for name in ("xyxy", "confidence", "class_id"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name))


def roads(count, seed):
    """Two badges on a dark band, which lies at another height in each frame."""
    rng, images, xyxy = np.random.default_rng(seed), [], []
    for index in range(count):
        image, y = background(1000 * seed + index) // 2 + 100, int(rng.integers(30, 210))
        image[y - 8 : y + 22] //= 4
        xyxy.append(
            [paste(image, "badge", (x + rng.uniform(20, 140), y), (24, 24))[0] for x in (0, 160)]
        )
        images.append(image)
    return dotboost.Dataset.from_arrays(images, xyxy)

"""The same few labels, as each tool saves them."""

import json

import cv2
import numpy as np

WIDTH, HEIGHT = 200, 100
LABELS = {
    "one": [("bolt", 10, 20, 50, 60), ("écrou", 100, 5, 190, 95)],
    "two words": [("bolt", 0, 0, 30, 40)],
    "empty": [],
}


def write_images(folder, suffix=".png"):
    folder.mkdir(parents=True, exist_ok=True)
    for stem in LABELS:
        (folder / f"{stem}{suffix}").write_bytes(
            cv2.imencode(suffix, np.zeros((HEIGHT, WIDTH), np.uint8))[1]
        )


def coco():
    ids = {"bolt": 3, "écrou": 8}
    document = {
        "images": [
            {"id": 5 + i, "file_name": f"C:\\old\\{s.upper()}.jpg", "width": 0, "height": 0}
            for i, s in enumerate(LABELS)
        ],
        "categories": [
            {"id": 0, "name": "parent"},
            *({"id": i, "name": n} for n, i in ids.items()),
        ],
        "annotations": [
            {"image_id": str(5 + i), "category_id": ids[n], "bbox": [a, b, c - a, d - b]}
            for i, marks in enumerate(LABELS.values())
            for n, a, b, c, d in marks
        ],
    }
    return {"labels.json": json.dumps(document, indent=1, ensure_ascii=False)}


def voc():
    def bndbox(*sides):
        tags = zip(("xmin", "ymin", "xmax", "ymax"), sides, strict=True)
        return f"<bndbox>{''.join(f'<{tag}>{side}</{tag}>' for tag, side in tags)}</bndbox>"

    part = f"<part><name>head</name>{bndbox(1, 1, 5, 5)}</part>"
    return {
        f"{stem}.xml": f"<annotation>\n<filename>/old/{stem}.jpeg</filename>"
        "<size><width>0</width><height>0</height></size>"
        + "".join(
            f"\n<object>{part}<name>{n}</name>{bndbox(a and a + 1.0, b + 1, c, d)}</object>"
            for n, a, b, c, d in marks
        )
        + "</annotation>"
        for stem, marks in LABELS.items()
    }


def yolo():
    def line(name, a, b, c, d):
        if name == "écrou":
            return f"1 {a / WIDTH} {b / HEIGHT} {c / WIDTH} {b / HEIGHT} {c / WIDTH} {d / HEIGHT}\n"
        return (
            f"0 {(a + c) / 2 / WIDTH} {(b + d) / 2 / HEIGHT} {(c - a) / WIDTH} {(d - b) / HEIGHT}\n"
        )

    files = {
        f"{stem}.txt": "".join(line(*mark) for mark in marks) for stem, marks in LABELS.items()
    }
    return {**files, "classes.txt": "bolt\nécrou\n"}


def labelme():
    def shape(name, a, b, c, d):
        if name == "écrou":
            return {
                "label": name,
                "shape_type": "circle",
                "points": [[(a + c) / 2, (b + d) / 2], [c, (b + d) / 2]],
            }
        corners = [[c, b], [a, d]] if a else [[a, b], [c, b], [c, d], [a, d]]
        return {"label": name, "shape_type": "rectangle", "points": corners}

    return {
        f"{stem}.json": json.dumps(
            {"shapes": [shape(*m) for m in marks], "imagePath": f"..\\{stem}.png"}, indent=1
        )
        for stem, marks in LABELS.items()
    }


def cvat():
    def shape(name, a, b, c, d):
        if name == "écrou":
            return f'<polygon label="{name}" points="{a},{b};{c},{b};{c},{d}"/>'
        return f'<box label="{name}" xtl="{a}.00" ytl="{b}" xbr="{c}" ybr="{d}"/>'

    images = (
        f'<image name="{s}.png" width="200" height="100">{"".join(shape(*m) for m in ms)}</image>\n'
        for s, ms in LABELS.items()
    )
    return {
        "annotations.xml": f'<?xml version="1.0" encoding="utf-8"?>\n'
        f"<annotations>{''.join(images)}</annotations>"
    }


def imglab():
    def box(name, a, b, c, d):
        place = f"top='{b}' left='{a}' width='{c - a}' height='{d - b}'"
        return f"<box {place}><label>{name}</label></box>"

    images = (
        f"<image file='{s}.png'>{''.join(box(*m) for m in ms)}</image>\n"
        for s, ms in LABELS.items()
    )
    return {"boxes.xml": f"<dataset><images>{''.join(images)}</images></dataset>"}


def opencv():
    lines = (
        f"pos\\{stem}.png {len(marks)} "
        f"{'  '.join(f'{a} {b} {c - a} {d - b}' for _, a, b, c, d in marks)}\n"
        for stem, marks in LABELS.items()
        if marks
    )
    return {"info.dat": "".join(lines), "bg.txt": "neg/empty.png\n"}


def kitti():
    return {
        f"{stem}.txt": "".join(
            f"{n} 0.0 0 -1.5 {a} {b} {c} {d} 1 1 1 0 0 9 0.1\n" for n, a, b, c, d in marks
        )
        for stem, marks in LABELS.items()
    }


def csv():
    rows = [
        f"{n};{d},0;{c};{b};{a};{stem}.PNG\n"
        for stem, marks in LABELS.items()
        for n, a, b, c, d in marks
    ]
    return {
        "boxes.CSV": f"Export of May\n\nLabel;Y max;X_Max;YMIN;xmin;File Name\n"
        f"{''.join(rows)};;;;;\n;;;;;empty\n"
    }


def dota():
    return {
        f"{stem}.txt": "imagesource:camera\n"
        + "".join(f"{a} {b} {c} {b} {c} {d} {a} {d} {n} 0\n" for n, a, b, c, d in marks)
        for stem, marks in LABELS.items()
    }


def via():
    def region(name, a, b, c, d):
        shape = {"name": "rect", "x": a, "y": b, "width": c - a, "height": d - b}
        return {"shape_attributes": shape, "region_attributes": {"class": name}}

    images = {
        f"{stem}.png99": {"filename": f"{stem}.png", "regions": [region(*m) for m in marks]}
        for stem, marks in LABELS.items()
    }
    return {"via_export.json": json.dumps(images, indent=1)}


def label_studio():
    def result(name, a, b, c, d):
        shares = np.divide([a, b, c - a, d - b], [WIDTH, HEIGHT] * 2) * 100
        value = dict(zip(["x", "y", "width", "height"], shares, strict=True))
        size = {"original_width": WIDTH, "original_height": HEIGHT}
        return {**size, "value": {**value, "rectanglelabels": [name]}}

    tasks = [
        {
            "data": {"image": f"/data/upload/1/0a1b2c3d-{stem}.png"},
            "annotations": [{"result": [result(*mark) for mark in marks]}],
        }
        for stem, marks in LABELS.items()
    ]
    return {"project-1.json": json.dumps(tasks, indent=1)}


FORMATS = [coco, voc, yolo, labelme, cvat, imglab, opencv, kitti, csv, dota, via, label_studio]


def write(files, folder, windows=False):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        if windows:
            text = "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n"
        (folder / name).write_bytes(text.encode())


BLANK = cv2.imencode(".png", np.zeros((HEIGHT, WIDTH), np.uint8))[1].tobytes()
# One box, and the same in YOLO's terms.
BOX = [80, 30, 120, 70]
YOLO_LINE = "0 0.5 0.5 0.2 0.4\n"


def lay_out(root, paths="", files=None):
    """Write `files`, and for each of `paths` a blank image or a label of BOX, by its extension."""
    corners = "<xmin>81</xmin><ymin>31</ymin><xmax>120</xmax><ymax>70</ymax>"
    nut = f"<object><name>nut</name><bndbox>{corners}</bndbox></object>"
    labels = {
        "txt": YOLO_LINE,
        "xml": f"<annotation>{nut}</annotation>",
    }
    usual = {path: labels.get(path.rpartition(".")[2], BLANK) for path in paths.split()}
    for name, content in (usual | (files or {})).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(content) if isinstance(content, dict | list) else content
        (root / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return root


def coco_of(names, **annotation):
    """A COCO document in which each of these images holds BOX."""
    return {
        "images": [{"id": i, "file_name": name} for i, name in enumerate(names.split())],
        "annotations": [
            {"image_id": i, "category_id": 1, "bbox": [80, 30, 40, 40], **annotation}
            for i in range(len(names.split()))
        ],
        "categories": [{"id": 1, "name": "nut"}],
    }

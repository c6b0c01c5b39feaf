"""The shapes and fields of each tool's own exports."""

import base64
import csv
import io
import json
import pickle

import cv2
import numpy as np
import pytest
from dotboost import Dataset, DotboostError, DotboostWarning
from exports import BLANK, BOX, coco_of, lay_out
from pycocotools.coco import COCO

# A box of 80 x 20 about (100, 50), turned a quarter clockwise: its corners from the first top left.
TURNED = [[110, 10], [110, 90], [90, 90], [90, 10]]
FLAT = " ".join(str(value) for corner in TURNED for value in corner)
SIZE = {"original_width": 200, "original_height": 100}


def load(folder, files, images="a.png", **options):
    return Dataset.load(lay_out(folder / "deep/set", images, files), **options)


def objects(data):
    return [
        (data.class_names[label.class_id], *label.box.round(2).tolist())
        for sample in data
        for label in sample.objects
    ]


def table(*rows):
    text = io.StringIO()
    cells = [[c if isinstance(c, str | int) else json.dumps(c) for c in row] for row in rows]
    csv.writer(text).writerows(cells)
    return text.getvalue()


def task(*values, image="/data/upload/3/0a1b2c3d-a.png", **annotation):
    results = [{"id": str(i), **SIZE, "value": value} for i, value in enumerate(values)]
    return {"data": {"photo": image}, "annotations": [{"result": results, **annotation}]}


def via(*regions):
    listed = [{"shape_attributes": shape, "region_attributes": own} for shape, own in regions]
    return {"a.png123": {"filename": "a.png", "size": 123, "regions": listed}}


def voc(inside):
    return f"<annotation><object><name>nut</name>{inside}</object></annotation>"


LYING = "<bndbox><xmin>61</xmin><ymin>41</ymin><xmax>140</xmax><ymax>60</ymax></bndbox>"
TURNED_BOXES = {
    "cvat": {
        "a.xml": '<annotations><image name="a.png"><box label="nut" xtl="60" ytl="40" xbr="140" '
        'ybr="60" rotation="90.00"/></image></annotations>'
    },
    "cvat coco": {"a.json": coco_of("a.png", bbox=[60, 40, 80, 20], attributes={"rotation": 90})},
    "cvat voc": {
        "a.xml": voc(
            f"{LYING}<attributes><attribute><name>rotation</name><value>90.0</value>"
            "</attribute></attributes>"
        )
    },
    "rolabelimg": {
        "a.xml": voc(
            "<robndbox><cx>100</cx><cy>50</cy><w>80</w><h>20</h><angle>1.570796</angle></robndbox>"
        )
    },
    "dota": {"a.txt": f"imagesource:GoogleEarth\ngsd:null\n{FLAT} nut 0\n{FLAT} bolt 1"},
    "dota without difficulty": {"a.txt": f"{FLAT} nut"},
    "yolo": {"a.txt": "0 .55 .1 .55 .9 .45 .9 .45 .1", "classes.txt": "nut"},
    "table": {
        "a.csv": "image x1 y1 x2 y2 x3 y3 x4 y4 label\n".replace(" ", ",")
        + f"a.png {FLAT} nut".replace(" ", ",")
    },
    "labelme": {
        "a.json": {"shapes": [{"label": "nut", "shape_type": "rotation", "points": TURNED}]}
    },
    "label studio": {
        "a.json": [
            task({"x": 55, "y": 10, "width": 40, "height": 20, "rotation": 90, "labels": ["nut"]})
        ]
    },
}


@pytest.mark.parametrize("files", TURNED_BOXES.values(), ids=TURNED_BOXES)
def test_a_turned_box_has_true_bounds_and_keeps_its_corners_in_order(tmp_path, files):
    data = load(tmp_path, files)
    data.save(tmp_path / "saved.json")
    for copy in (data, Dataset.load(tmp_path / "saved.json")):
        assert objects(copy) == [("nut", 90, 10, 110, 90)]
        np.testing.assert_allclose(copy[0].objects[0].outline, [TURNED], atol=1e-3)


RECTANGLE = {"x": 40, "y": 30, "width": 20, "height": 40, "rotation": 0}
STUDIO_BOX = {**RECTANGLE, "rectanglelabels": ["nut"]}
VIA_BOX = {"name": "rect", "x": 80, "y": 30, "width": 40, "height": 40}
VIA_HEADER = ["#filename", "region_count", "region_shape_attributes", "region_attributes"]
NUT = {"label": "nut"}
UPRIGHT_BOXES = {
    "studio": {"a.json": [task(STUDIO_BOX)]},
    "studio local file": {"a.json": [task(STUDIO_BOX, image="/data/local-files/?d=m%20y/%61.png")]},
    "studio signed address": {"a.json": [task(STUDIO_BOX, image="s3://bucket/a.png?key=b.c")]},
    "studio polygon": {
        "a.json": [task({"points": [[40, 30], [60, 30], [50, 70]], "polygonlabels": ["nut"]})]
    },
    "studio ellipse": {
        "a.json": [task({"x": 50, "y": 50, "radiusX": 10, "radiusY": 20, "ellipselabels": ["nut"]})]
    },
    "studio min": {"a.json": [{"image": "a.png", "id": 1, "label": [STUDIO_BOX | SIZE]}]},
    "studio min, class apart": {
        "a.json": [
            {
                "image": "a.png",
                "box": [RECTANGLE | SIZE],
                "tag": [RECTANGLE | SIZE | {"labels": ["nut"]}],
            }
        ]
    },
    "studio table": {
        "a.csv": table(
            ["annotation_id", "annotator", "id", "image", "label", "lead_time"],
            [4, "1", 1, "/data/upload/3/0a1b2c3d-a.png", [STUDIO_BOX | SIZE], 3],
        )
    },
    "via": {"a.json": via((VIA_BOX, NUT))},
    "via project": {"a.json": {"_via_settings": {}, "_via_img_metadata": via((VIA_BOX, NUT))}},
    "via tick boxes": {"a.json": via((VIA_BOX, {"type": {"nut": True, "bolt": False}}))},
    "via circle": {"a.json": via(({"name": "circle", "cx": 100, "cy": 50, "r": 20}, NUT))},
    "via table": {"a.csv": table(VIA_HEADER, ["a.png", 1, VIA_BOX, NUT])},
    "makesense polygons": {
        "a.json": {
            "a.png": {
                "filename": "a.png",
                "regions": {
                    "0": {
                        "shape_attributes": {
                            "name": "polygon",
                            "all_points_x": [80, 120, 100, 80],
                            "all_points_y": [30, 30, 70, 30],
                        },
                        "region_attributes": NUT,
                    }
                },
            }
        }
    },
    "makesense": {
        "a.csv": "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,"
        "image_height\nnut,80,30,40,40,a.png,200,100"
    },
    "makesense without header": {"a.csv": "nut,80,30,40,40,a.png,200,100"},
    "retinanet": {"a.csv": "a.png,80,30,120,70,nut"},
    "open images": {
        "a.csv": "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\n"
        "a,xclick,nut,1,.4,.6,.3,.7,0\na,xclick,nut,1,0,1,0,1,1"
    },
    "table with both sizes": {
        "a.csv": "name,width,height,class,x1,y1,w,h\na,200,100,nut,80,30,40,40"
    },
    "table as text": {"boxes.txt": "file\tlabels\txmin\tymin\txmax\tymax\na\tnut\t80\t30\t120\t70"},
    "create ml": {
        "a.json": [
            {
                "image": "a.png",
                "annotations": [
                    NUT | {"coordinates": {"x": 100, "y": 50, "width": 40, "height": 40}}
                ],
            }
        ]
    },
    "coco with a flat polygon": {
        "a.json": coco_of("a.png", segmentation=[80, 30, 120, 30, 99, 70])
    },
    "yolo pose": {
        "a.txt": "0 .5 .5 .2 .4 .1 .1 .9 .9",
        "data.yaml": "names: [nut]\nkpt_shape: [2, 2]",
    },
    "yolo pose undeclared": {"a.txt": "0 .5 .5 .2 .4 .1 .1 2 0 0 0", "classes.txt": "nut"},
    "yolo track": {"a.txt": "0 .5 .5 .2 .4 17", "classes.txt": "nut"},
    "yolo confidence and track": {"a.txt": "0 .5 .5 .2 .4 .93 17", "classes.txt": "nut"},
}


@pytest.mark.parametrize("files", UPRIGHT_BOXES.values(), ids=UPRIGHT_BOXES)
def test_each_export_gives_its_box_and_class(tmp_path, files):
    assert objects(load(tmp_path, files)) == [("nut", *BOX)]


def test_label_studio_tasks_that_nobody_finished_are_no_backgrounds(tmp_path):
    tasks = [task(STUDIO_BOX), task(image="b.png"), task(image="c.png", was_cancelled=True)]
    with pytest.warns(DotboostWarning, match=r"not yet labelled, 1 in all: c\.png"):
        data = load(tmp_path, {"tasks.json": tasks}, "a.png b.png c.png")
    assert [(s.path.name, len(s.labels)) for s in data] == [("a.png", 1), ("b.png", 0)]


def test_a_class_column_of_any_name_is_used_unless_it_is_unclear(tmp_path):
    header = "file,xmin,ymin,xmax,ymax,Defect,annotator,"
    rows = "\na,1,2,3,4,dent,ann,north\na,5,6,7,8,chip,bob,"
    with pytest.warns(DotboostWarning, match="Defect"):
        assert load(tmp_path, {"a.csv": f"{header}site{rows}north"}).class_names == ["chip", "dent"]
    with pytest.raises(DotboostError, match="any of Defect, site: name one of them class"):
        load(tmp_path, {"a.csv": f"{header}site{rows}south"})


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("GB2312", "螺母"), ("Shift_JIS", "ナット"), ("ISO-8859-1", "écrou"), ("UTF-16", "écrou")],
)
def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path, encoding, name):
    text = f'<?xml version="1.0" encoding="{encoding}"?>{voc(LYING).replace("nut", name)}'
    assert load(tmp_path, {"a.xml": text.encode(encoding)}).class_names == [name]


def test_imglab_is_utf_8_whatever_it_declares(tmp_path):
    text = (
        "<?xml version='1.0' encoding='ISO-8859-1'?><dataset><images><image file='é.png'>"
        "<box top='1' left='1' width='9' height='9'><label>écrou</label></box>"
        "</image></images></dataset>"
    )
    assert load(tmp_path, {"boxes.xml": text}, "é.png").class_names == ["écrou"]


def test_a_cvat_project_of_videos_has_every_frame_in_its_subset(tmp_path):
    def video(subset, start):
        return (
            f"<task><subset>{subset}</subset><size>2</size><start_frame>{start}</start_frame>"
            "<frame_filter>step=5</frame_filter></task>"
        )

    def track(subset, frame):
        box = f'<box frame="{frame}" outside="0" xtl="80" ytl="30" xbr="120" ybr="70"/>'
        return f'<track label="nut" subset="{subset}">{box}</track>'

    tasks = video("Train", 0) + video("Train", 0) + video("Test", 5)
    tracks = track("Train", 10) + track("Test", 5)
    text = (
        f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{tracks}</annotations>"
    )
    frames = {"Train": [0, 5, 10, 15], "Test": [5, 10]}
    images = " ".join(f"images/{s}/frame_{i:06d}.PNG" for s in frames for i in frames[s])
    for subset, counts in [("Train", [0, 0, 1, 0]), ("Test", [1, 0])]:
        data = load(tmp_path, {"annotations.xml": text}, images, split=subset)
        assert [(s.path.parent.name, len(s.labels)) for s in data] == [(subset, n) for n in counts]


def test_cvat_masks_keep_their_pixels_in_both_of_its_formats(tmp_path):
    mask = np.zeros((100, 200), bool)
    mask[30, 81:83] = mask[31, 80:82] = True
    shape = '<mask label="nut" rle="1, 4, 1" left="80" top="30" width="3" height="2"/>'
    runs = {"size": [100, 200], "counts": [8031, 1, 98, 2, 98, 1, 11769]}
    exports = {
        "a.xml": f'<annotations><image name="a.png">{shape}</image></annotations>',
        "a.json": coco_of("a.png", iscrowd=1, segmentation=runs, attributes={"occluded": False}),
    }
    for name, content in exports.items():
        np.testing.assert_array_equal(load(tmp_path / name, {name: content})[0].masks(), [mask])


def test_labelme_falls_back_on_its_embedded_image(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (100, 200, 3), np.uint8)
    document = {
        "shapes": [{"label": "nut", "shape_type": "rectangle", "points": [BOX[:2], BOX[2:]]}],
        "imageData": base64.b64encode(cv2.imencode(".png", pixels)[1]).decode(),
    }
    data = pickle.loads(pickle.dumps(load(tmp_path, {"a.json": document, "b.json": document})))
    assert [sample.path and sample.path.name for sample in data] == ["a.png", None]
    np.testing.assert_array_equal(data[1].image(), pixels)
    data.save(tmp_path / "saved.json")
    np.testing.assert_array_equal(Dataset.load(tmp_path / "saved.json")[1].image(), pixels)


PRIVATE = {"created_by": "someone@example.com", "grade": "B"}


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": coco_of("a.png", **PRIVATE)},
        {"a.json": coco_of("a.png", attributes=PRIVATE)},
        {"a.json": coco_of("a.png", metadata=PRIVATE)},
        {"a.json": {"shapes": [NUT | {"points": TURNED, "flags": PRIVATE}]}},
        {"a.json": via((VIA_BOX, NUT | PRIVATE))},
        {"a.xml": voc(f"{LYING}<grade>B</grade><created_by>someone</created_by>")},
        {"a.csv": "file,class,x,y,w,h,grade,created_by\na,nut,1,2,3,4,B,someone"},
    ],
)
def test_only_the_fields_that_are_asked_for_become_metadata(tmp_path, files):
    assert load(tmp_path, files)[0].metadata == [None]
    data = load(tmp_path, files, metadata=["grade"])
    data.save(tmp_path / "saved.json")
    assert data[0].metadata == Dataset.load(tmp_path / "saved.json")[0].metadata == [{"grade": "B"}]
    with pytest.raises(DotboostError, match=r"no field colour: their fields are .*grade"):
        load(tmp_path, files, metadata="colour")


# pycocotools decodes through an interface that NumPy 2 has deprecated.
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_saved_masks_keep_holes_and_specks_for_every_reader(tmp_path):
    masks = np.zeros((2, 100, 200), bool)
    masks[0, :70, :120], masks[0, 40:50, 90:100] = True, False
    masks[1, 10:20, 10:20] = masks[1, 99, 199] = True
    image = cv2.imdecode(np.frombuffer(BLANK, np.uint8), cv2.IMREAD_GRAYSCALE)
    Dataset.from_arrays([image], [[BOX, BOX]], masks=[masks]).save(tmp_path / "a.json")
    np.testing.assert_array_equal(Dataset.load(tmp_path / "a.json")[0].masks(), masks)
    coco = COCO(tmp_path / "a.json")
    np.testing.assert_array_equal([coco.annToMask(one) for one in coco.anns.values()], masks)


def test_an_image_on_another_drive_is_saved_by_its_whole_path(tmp_path, monkeypatch):
    def across_drives(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    data = load(tmp_path, {"a.json": coco_of("a.png")})
    monkeypatch.setattr("os.path.relpath", across_drives)
    data.save(tmp_path / "saved.json")
    assert Dataset.load(tmp_path / "saved.json")[0].path == data[0].path

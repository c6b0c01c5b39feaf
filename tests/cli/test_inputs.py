"""What users bring, as files, through the command of each model."""

import json
from pathlib import Path

import cv2
import exports
import numpy as np
import PIL.Image
import pytest
from dotboost import Dataset
from dotboost.geometry import boxes
from drawn import background, frames, paste, roads, write_coco
from shapes import BRACKET, CROSS, circle, draw, ground, photo, rectangle, template

COMMANDS = {"detector": "detect", "badge_matcher": "match", "prior": "propose"}


def records(result):
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    return {(Path(line["image"]).name, line.get("frame")): line for line in lines}


def column(record, name):
    return np.array([one[name] for one in record["detections"]])


def assert_holds(record, truth):
    """A prior covers the objects. The other models find them, and nothing else."""
    found = np.reshape(record["xyxy"] if "xyxy" in record else column(record, "xyxy"), (-1, 4))
    assert "xyxy" in record or len(found) == len(truth), record["image"]
    inside = boxes.clipped(found, (record.get("width", 1e9), record.get("height", 1e9)))
    assert (boxes.nearest(np.reshape(truth, (-1, 4)), inside)[0] > 0.5).all(), record["image"]


@pytest.fixture(params=COMMANDS)
def search(request, run):
    """Runs the model's command on a folder, and comes with a sample that suits the model."""
    request.getfixturevalue(request.param).save("model")
    Path("in").mkdir()
    sample = roads(1, seed=1)[0] if request.param == "prior" else frames(1, seed=7)[0]
    return lambda: run(f"{COMMANDS[request.param]} model in"), sample


def test_every_form_of_an_image_holds_the_same_objects(search):
    command, sample = search
    image, noise = sample.image(), np.random.default_rng(0).normal(0, 8, (240, 320, 3))
    forms = {
        "grey.png": cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
        "alpha.png": cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        **{f"{bits} bits.png": image.astype(np.uint16) << bits - 8 for bits in (10, 12, 16)},
        "unit floats.tif": image.astype(np.float32) / 255,
        "floats.tif": image.astype(np.float32),
        "faint.png": image // 3 + 60,
        "uneven.png": (image * np.linspace(0.4, 1, 320)[:, None]).astype(np.uint8),
        "blur.png": cv2.GaussianBlur(image, (0, 0), 1.5),
        "noise.png": (image + noise).clip(0, 255).astype(np.uint8),
        "601 x 473.bmp": np.pad(image, ((0, 233), (0, 281), (0, 0)), constant_values=160),
    }
    for name, pixels in forms.items():
        cv2.imwrite(f"in/{name}", pixels)
    cv2.imwritemulti("in/pages.tif", [image, image])
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(image[..., ::-1])).save("in/é 写真.JPG", exif=exif, quality=95)

    found = records(command())
    assert found.keys() == {
        *((name, None) for name in [*forms, "é 写真.JPG"]),
        *(("pages.tif", page) for page in (0, 1)),
    }
    for record in found.values():
        assert_holds(record, sample.xyxy)


def test_tiny_images_get_a_result_and_broken_ones_an_error(search):
    command, sample = search
    whole = cv2.imencode(".jpg", sample.image())[1].tobytes()
    for name, content in {"cut.jpg": whole[:4000], "empty.jpg": b"", "text.jpg": b"hi"}.items():
        Path("in", name).write_bytes(content)
    cv2.imwrite("in/nan.tif", np.full((40, 40), np.nan, np.float32))
    cv2.imwrite("in/pixel.png", np.zeros((1, 1), np.uint8))
    cv2.imwrite("in/sliver.png", sample.image()[:9])

    result = command()
    assert (result.exit_code, [name for name, _ in records(result)]) == (
        1,
        ["pixel.png", "sliver.png"],
    )
    names = ["cut.jpg", "empty.jpg", "nan.tif", "text.jpg"]
    assert all(n in line for n, line in zip(names, result.stderr.splitlines(), strict=True))


def test_names_that_are_not_valid_text_are_read(search):
    command, sample = search
    cv2.imwritemulti("pages.tif", [sample.image()] * 2)
    video = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 240))
    video.write(sample.image())
    video.release()
    try:
        for name in ("pages.tif", "clip.avi"):
            Path(name).rename(f"in/caf\udce9 {name}")
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only valid names")
    assert len(records(command())) == 3


@pytest.mark.parametrize("model", ["detector", "badge_matcher"])
def test_objects_at_the_border_and_in_a_crowd(run, request, model):
    request.getfixturevalue(model).save("model")
    places = {
        "corner.png": (background(3), [(30, 30)]),
        "cut.png": (background(3), [(18, 120)]),
        "tight.png": (background(3, 60, 60), [(30, 30)]),
    }
    truth = {}
    for name, (image, centres) in places.items():
        truth[name] = [paste(image, "badge", centre, (60, 60))[0] for centre in centres]
        cv2.imwrite(name, image)
    tile = np.full((64, 64, 3), 120, np.uint8)
    box, _ = paste(tile, "badge", (32, 32), (54, 54))
    cv2.imwrite("crowd.png", np.tile(tile, (15, 20, 1)))
    truth["crowd.png"] = [np.add(box, [64 * x, 64 * y] * 2) for x in range(20) for y in range(15)]

    found = records(run(f"{COMMANDS[model]} model {' '.join(truth)}"))
    for name, xyxy in truth.items():
        assert_holds(found[name, None], xyxy)


@pytest.mark.parametrize("export", exports.FORMATS)
def test_every_format_is_inspected(run, export):
    exports.write_images(Path("export/images"))
    exports.write(export(), Path("export/labels"))
    data, result = Dataset.load("export"), run("inspect export")
    rows = {line.split()[0]: line.split()[1] for line in result.stdout.splitlines() if line}
    counts = np.bincount(np.concatenate([sample.class_id for sample in data]))
    assert counts.sum() > 0
    assert [int(rows[name.split()[0]]) for name in data.class_names] == counts.tolist()


@pytest.mark.parametrize(
    ("options", "command"), [("--effort 0.25", "detect"), ("--prior", "propose")]
)
def test_training_on_one_photo_with_odd_boxes(run, small_trees, options, command):
    (sample,) = frames(1, seed=0)
    xyxy = [*sample.xyxy, [50, 50, 50, 90], [900, 900, 950, 950]]
    write_coco(Dataset.from_arrays([sample.image()], [xyxy]), Path("one"))
    result = run(f"train one -o model.dotboost {options}")
    assert (result.exit_code, result.stderr.count("\n")) == (0, 1)
    assert "2 empty, inverted or out-of-image boxes, in one/images/labels-0.png" in result.stderr
    assert_holds(records(run(f"{command} model.dotboost one"))["labels-0.png", None], sample.xyxy)


def test_a_folder_of_templates_gives_each_part_its_class_and_pose(run):
    shapes = {
        "bracket": (BRACKET, 33, 33),
        "holed": ([*BRACKET, circle(20, -16, 7)], -100, -100),
        "cross": (CROSS, 100, 10),
        "disc": ([circle(0, 0, 30)], 70, 0),
        "bar": ([rectangle(90, 14)], 150, -30),
    }
    Path("parts").mkdir()
    image = ground(650, 140)
    for index, (name, (shape, angle, _)) in enumerate(shapes.items()):
        cv2.imwrite(f"parts/{name}.png", template(shape))
        draw(image, shape, (65 + 130 * index, 70), angle)
    cv2.imwrite("scene.png", photo(image, noise=2))
    cv2.imwrite("inverted.png", 255 - photo(image, noise=2))

    found = records(run("match parts scene.png inverted.png"))
    assert found["inverted.png", None]["detections"] == []
    either = records(run("match parts inverted.png --no-polarity"))
    for record in (found["scene.png", None], either["inverted.png", None]):
        order = np.argsort(column(record, "center")[:, 0])
        assert column(record, "class")[order].tolist() == list(shapes)
        expected = [angle for *_, angle in shapes.values()]
        np.testing.assert_allclose(column(record, "angle")[order], expected, atol=0.5)


@pytest.mark.parametrize("size", [(33, 17), (848, 446)])
def test_a_crop_is_matched_at_its_own_place(run, size):
    scene = cv2.GaussianBlur(background(4, 1000, 600), (0, 0), 0.8)
    paste(scene, "plate", (116, 88), (26, 12))
    cv2.imwrite("scene.png", scene)
    cv2.imwrite("crop.png", scene[80 : 80 + size[1], 100 : 100 + size[0]])
    best = records(run("match crop.png scene.png"))["scene.png", None]["detections"][0]
    assert best["confidence"] > 0.95
    np.testing.assert_allclose(best["center"], np.add((100, 80), np.divide(size, 2)), atol=0.02)


def test_a_mask_limits_a_template_and_a_blank_one_is_refused(run):
    crop = draw(draw(ground(150, 140), BRACKET, (75, 70)), [rectangle(140, 12)], (75, 125))
    cv2.imwrite("crop.png", photo(crop))
    cv2.imwrite("mask.png", photo(draw(ground(150, 140, 0), BRACKET, (75, 70))))
    cv2.imwrite("scene.png", photo(draw(ground(), BRACKET, (160, 120), 40)))
    (found,) = records(run("match crop.png scene.png --mask mask.png")).values()
    assert column(found, "confidence").round(1).tolist() == [1]

    cv2.imwrite("blank.png", photo(ground()))
    assert "blank.png: the template has no edges" in run("match blank.png scene.png").stderr

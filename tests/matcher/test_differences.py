"""`align` and `differences`, on drawn parts whose faults are known."""

import json
import pickle
import shlex
from pathlib import Path

import cv2
import dotboost
import numpy as np
import pytest
from click.testing import CliRunner
from dotboost import DotboostError, Matcher
from dotboost.cli import main
from dotboost.data.clutter import clutter
from dotboost.geometry import boxes
from dotboost.geometry.warping import turning
from shapes import BRACKET, circle, draw, ground, photo, rectangle

BODY, GROUND, INK = 200, 60, 110
# A mark is its polygon in the part's frame, and its grey level.
PRINT = (rectangle(14, 6) + np.array([15, -17]), INK)
FAULTS = {
    "chip": (rectangle(4, 8) + np.array([0, -30]), GROUND),
    "burr": (circle(20, -30, 4), BODY),
    "scratch": (rectangle(1.5, 4) + np.array([-27, 15]), 110),
    "stain": (circle(-26, 16, 8), 165),
    "missing hole": (circle(-24, -12, 9), BODY),
    "missing print": (rectangle(18, 10) + np.array([15, -17]), BODY),
}


def part(image, centre, angle=0, scale=1, marks=()):
    draw(image, BRACKET, centre, angle, scale, BODY)
    for polygon, level in [PRINT, *marks]:
        draw(image, [polygon], centre, angle, scale, level)
    return image


def sample(angle=0, side=110, marks=()):
    return photo(part(ground(side, side, GROUND), (side / 2, side / 2), angle, marks=marks))


def scene(marks=(), centre=(80.3, 75.6), angle=33, scale=1, behind=None):
    return part(ground(170, 160, GROUND) if behind is None else behind, centre, angle, scale, marks)


def uneven(image):
    return 255 * (image * np.linspace(0.5, 1.1, image.shape[1], dtype="f4") / 255) ** 0.8 + 10


def cluttered(width=170, height=160, seed=0):
    return 0.5 * clutter(np.random.default_rng(seed), width, height)[..., 0].astype(np.float32)


def inspect(matcher, picture):
    return matcher.differences(picture, matcher.match(picture))


@pytest.fixture(scope="module")
def matcher():
    return Matcher().add(sample(), "bracket", scales=(0.8, 1.4))


@pytest.mark.parametrize("scale", [0.85, 1, 1.35])
def test_align_gives_back_the_template(matcher, scale):
    picture = photo(scene(scale=scale), blur=0.8 * scale)
    (upright,) = matcher.align(picture, matcher.match(picture))
    assert (upright.shape, upright.dtype) == ((110, 110), np.uint8)
    in_scene = np.hypot(*(np.indices((110, 110)) - 54.5)) < 54
    assert np.abs(upright - sample().astype(int))[in_scene].max() < 12


@pytest.mark.parametrize(
    "picture",
    [
        photo(uneven(scene()), noise=3),
        photo(scene() / 3 + 80, noise=2),
        photo(scene(), blur=1.8, noise=8),
        photo(scene(scale=1.3), blur=0.5),
        photo(scene(behind=ground(170, 160, 10))),
        photo(scene(behind=cluttered())),
        photo(scene([(rectangle(60, 1.2) + np.array([0, -30]), BODY)])),
        photo(draw(scene(angle=0), [rectangle(16, 70)], (108, 120), colour=BODY)),
        cv2.cvtColor(photo(scene()), cv2.COLOR_GRAY2BGR),
        photo(scene() * np.exp(-(np.hypot(*np.ogrid[-70:90, -100:70]) ** 2) / 9000).astype("f4")),
        cv2.imdecode(cv2.imencode(".jpg", photo(scene()), [cv2.IMWRITE_JPEG_QUALITY, 60])[1], 0),
    ],
    ids=[
        *("uneven", "flat", "soft", "large", "ground", "clutter", "edge", "neighbour"),
        *("colour", "spotlight", "jpeg"),
    ],
)
def test_what_is_no_fault(matcher, picture):
    places = inspect(matcher, picture)
    assert (len(places), places.verdicts) == (0, ["good"])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_gets_one_box(matcher, fault):
    places = inspect(matcher, photo(uneven(scene([FAULTS[fault]])), noise=2))
    where = turning(np.radians(33)) @ FAULTS[fault][0].mean(axis=0) + (80.3, 75.6)
    assert (places.verdicts, places.names) == (["faulty"], ["bracket"])
    assert boxes.centres(places.xyxy)[0] == pytest.approx(where, abs=3)


def test_a_spot_of_another_hue_is_a_fault():
    colour = cv2.cvtColor(photo(scene()), cv2.COLOR_GRAY2BGR)
    cv2.circle(colour, (66, 103), 3, (240, 180, 224), -1)
    places = inspect(Matcher().add(cv2.cvtColor(sample(), cv2.COLOR_GRAY2BGR)), colour)
    assert boxes.centres(places.xyxy) == pytest.approx(np.array([[66.5, 103.5]]), abs=1)


def tray():
    """From the left: a good part, a chipped one, and one that the border cuts."""
    image = ground(330, 130, GROUND)
    part(part(image, (60, 65), 10), (175, 65), 100, marks=[FAULTS["chip"]])
    return photo(part(image, (296, 65)))


def test_each_part_gets_its_own_verdict(matcher):
    found = matcher.match(tray())
    found = found[np.argsort(found.center[:, 0])]
    places = matcher.differences(tray(), found)
    assert (places.verdicts, places.part.tolist()) == (["good", "faulty", "cut off"], [1])
    assert matcher.differences(tray(), found, threshold=1).verdicts[1] == "good"
    assert pickle.loads(pickle.dumps(places)).verdicts == places.verdicts
    assert matcher.differences(tray(), found[:0]).draw(tray()).shape == (130, 330, 3)
    blue, green, red = places.draw(tray()).astype(int).transpose(2, 0, 1)
    assert (green - red)[:, :100].max() > 100 > (green - red)[:, 130:].max()
    assert (red - blue)[:, 130:230].max() > 100 > (red - blue)[:, :100].max()
    assert (matcher.align(tray(), found)[2][:, -10:] == 0).all()


def test_more_samples_teach_what_varies_however_they_are_cropped_and_turned(tmp_path):
    def stamped(level, x=-26):
        return [(circle(x, 16, 4), level)]

    several = Matcher().add(sample(marks=stamped(160)), "bracket")
    picture = photo(scene(stamped(100, x=-25)), noise=2)
    assert inspect(several, picture).verdicts == ["faulty"]
    several.add(sample(70, 130, stamped(BODY)), "bracket")
    several.add(sample(-140, 124, stamped(110)), "bracket").save(tmp_path / "three.dotboost")
    for one in (several, dotboost.load(tmp_path / "three.dotboost")):
        assert inspect(one, picture).verdicts == ["good"]
        assert len(inspect(one, photo(scene([*stamped(110), FAULTS["chip"]]), noise=2))) == 1


def test_what_a_mask_leaves_out_is_not_inspected():
    mask = draw(ground(110, 110, 0), BRACKET, (55, 55), colour=1) > 0.5
    mask[60:82, 19:40] = False
    masked = Matcher().add(sample(), mask=mask)
    for fault, verdict in [
        ("stain", "good"),
        *((one, "faulty") for one in ["chip", "burr", "missing hole"]),
    ]:
        assert inspect(masked, photo(scene([FAULTS[fault]]))).verdicts == [verdict]


def test_a_mask_that_is_on_everywhere_has_a_plain_surface_inspected():
    surface = Matcher().add(sample(), mask=np.ones((110, 110), bool))
    stained = scene([(circle(0, -46, 4), GROUND + 25)])
    assert inspect(surface, photo(scene())).verdicts == ["good"]
    assert inspect(surface, photo(stained)).verdicts == ["faulty"]


def test_a_neighbour_does_not_hide_a_missing_hole(matcher):
    touched = draw(
        scene([FAULTS["missing hole"]], angle=0), [rectangle(16, 70)], (108, 120), colour=BODY
    )
    assert inspect(matcher, photo(touched)).verdicts == ["faulty"]


def test_clutter_around_the_sample_is_no_part_of_it():
    taught = Matcher().add(photo(part(cluttered(110, 110, seed=1), (55, 55))))
    assert inspect(taught, photo(scene())).verdicts == ["good"]
    assert len(inspect(taught, photo(scene([FAULTS["scratch"]])))) == 1


def test_bad_input(matcher):
    picture = photo(scene())
    found = matcher.match(picture)
    for method in (matcher.align, matcher.differences):
        with pytest.raises(DotboostError, match="found must be what match returned"):
            method(picture, found.xyxy)
        with pytest.raises(DotboostError, match="another matcher's"):
            method(picture, Matcher().add(sample(), "other").match(picture))
    with pytest.raises(DotboostError, match="threshold"):
        matcher.differences(picture, found, threshold=2)
    assert matcher.differences(picture[:5, :5], found).verdicts == ["cut off"]


def test_a_matcher_without_pictures_aligns_but_cannot_inspect():
    saved = Path(__file__).parents[1] / "saved"
    old = dotboost.load(saved / "matcher-1.dotboost")
    found = old.match(saved / "scene.png")
    assert old.align(saved / "scene.png", found)[0].shape[1::-1] == tuple(old.templates[0].size)
    with pytest.raises(DotboostError, match="add the pictures to a new matcher"):
        old.differences(saved / "scene.png", found)


def test_the_command_writes_and_draws_verdicts(tmp_path, monkeypatch):
    def run(options):
        command = shlex.split(f"match good.png tray.png --differences {options}")
        return CliRunner().invoke(main, command, catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    cv2.imwrite("good.png", sample())
    cv2.imwrite("tray.png", tray())
    parts = sorted(json.loads(run("--draw drawn").stdout)["detections"], key=lambda p: p["center"])
    assert [one["verdict"] for one in parts] == ["good", "faulty", "cut off"]
    assert [len(one["differences"]) for one in parts] == [0, 1, 0]
    chip = np.array(parts[1]["differences"][0]["xyxy"])
    assert boxes.centres(chip) == pytest.approx([147.4, 69.9], abs=2)
    assert Path("drawn/tray.jpg").exists()
    header, *rows = run("--format csv").stdout.splitlines()
    assert header.endswith("verdict,differences")
    assert sum(row.endswith(f"faulty,{' '.join(map(str, chip))}") for row in rows) == 1
    assert "jsonl or csv" in run("--format counts").stderr

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import dotboost
import numpy as np
import pytest
from click.testing import CliRunner
from dotboost import DotboostError, Matcher
from dotboost.cli import main
from drawn import assert_same, background
from shapes import BRACKET, CROSS, circle, draw, ground, photo, rectangle, template

TEMPLATE = template(BRACKET)
POSES = [((80.3, 70.6), 33.3), ((230.5, 160.25), -140)]


def cluttered(seed=0, width=320, height=240):
    return background(seed, width, height).astype(np.float32) * 0.6


def scene(poses=POSES, shape=BRACKET, image=None, **looks):
    image = cluttered() if image is None else image
    for pose in poses:
        draw(image, shape, *pose)
    return photo(image, **{"noise": 2, **looks})


def assert_at(found, poses, pixels=0.3, degrees=0.4):
    assert len(found) == len(poses), found
    for centre, angle, *_ in poses:
        nearest = np.hypot(*(found.center - centre).T).argmin()
        assert np.hypot(*(found.center[nearest] - centre)) < pixels, found
        assert abs((found.angle[nearest] - angle + 180) % 360 - 180) < degrees, found


@pytest.fixture(scope="module")
def matcher():
    return Matcher().add(TEMPLATE, "bracket")


def test_every_field_describes_the_same_pose():
    image = scene([((170.3, 120.6), 30, 1.15)], image=ground(), noise=0)
    found = Matcher().add(TEMPLATE, scales=(0.8, 1.25), origin=(0, 0)).match(image)
    assert (found.angle[0], found.scale[0]) == pytest.approx((30, 1.15), abs=0.03)
    np.testing.assert_allclose(found.corners[0].mean(axis=0), (170.3, 120.6), atol=0.05)
    np.testing.assert_allclose(found.center, found.corners[:, 0])
    assert found.corners[0, 1, 1] < found.corners[0, 0, 1], "counter-clockwise lifts the top right"
    np.testing.assert_allclose(found.xyxy[0, :2], found.corners[0].min(axis=0), atol=1e-3)
    laid = cv2.warpAffine(TEMPLATE, found.matrix[0], (320, 240), borderValue=50)
    assert np.abs(laid.astype(int) - image).max() < 20
    assert found.residual[0] < 0.1 < 0.97 < found.confidence[0]


@pytest.mark.parametrize("size", [(33, 17), (120, 90), (848, 446)])
def test_a_crop_of_the_scene_is_found_at_its_own_place(size):
    image = cv2.resize(
        background(1, 400, 300), None, fx=max(1, size[0] / 200), fy=max(1, size[0] / 200)
    )
    found = (
        Matcher().add(image[101 : 101 + size[1], 153 : 153 + size[0]]).match(image, max_matches=1)
    )
    assert_at(found, [(np.divide(size, 2) + np.array([153, 101]), 0)], pixels=0.02, degrees=0.03)
    assert found.confidence[0] > 0.93


def test_a_full_turn_has_no_outlier(matcher):
    for angle in range(-179, 181):
        poses = [((70.2, 69.7), angle)]
        assert_at(matcher.match(scene(poses, image=ground(140, 140))), poses, 0.1, 0.15)


@pytest.mark.parametrize(
    ("shape", "angle", "reported"),
    [
        ([circle(0, 0, 30)], 77, 0),
        (CROSS, 110, 20),
        (CROSS, -50, 40),
        ([rectangle(96, 14)], 170, -10),
    ],
    ids=["circle", "cross", "cross back", "long bar"],
)
def test_a_symmetric_part_is_found_once_at_the_angle_nearest_zero(shape, angle, reported):
    found = Matcher().add(template(shape)).match(scene([((150, 120), angle)], shape))
    assert_at(found, [((150, 120), reported)])


def test_a_range_of_angles_is_respected():
    image = scene()
    assert_at(Matcher().add(TEMPLATE, angles=(0, 45)).match(image), POSES[:1])
    assert Matcher().add(TEMPLATE, angles=(170, 260)).match(image).angle == pytest.approx(
        [220], abs=0.3
    )


@pytest.mark.parametrize(
    "changed",
    [
        cv2.cvtColor(scene(), cv2.COLOR_BGR2GRAY),
        scene() // 3 + 40,
        (scene() * np.linspace(0.25, 1, 320)[:, None]).astype(np.uint8),
        scene(blur=2.5),
        scene(noise=12),
        scene().astype(np.uint16)[:, :, ::-1] * 16,
    ],
    ids=["grey", "faint", "uneven light", "blur", "noise", "12 bits"],
)
def test_the_same_parts_under_other_conditions(matcher, changed):
    assert_at(matcher.match(changed), POSES, 0.5, 0.8)


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 2, 3), (40, 50), (400, 410, 3)])
def test_noise_of_any_size_holds_nothing(matcher, shape):
    found = matcher.match(np.random.default_rng(0).normal(200, 30, shape).astype(np.uint16))
    assert (found.corners.shape, found.matrix.shape) == ((0, 4, 2), (0, 2, 3))


def test_parts_at_the_border(matcher):
    assert_at(matcher.match(TEMPLATE), [((55, 50), 0)])
    poses = [((41, 31), 0), ((293, 150), 0)]
    assert_at(matcher.match(scene(poses, image=ground())), poses)


def test_touching_interlocked_and_hidden_parts(matcher):
    poses = [((100, 100), 0), ((128, 128), 180), ((100, 39.5), 180), ((250, 150), 0)]
    image = ground()
    for pose in poses:
        draw(image, BRACKET, *pose)
    image[:, 268:] = 120
    assert_at(matcher.match(photo(image)), poses, 0.5, 0.8)


def test_polarity(matcher):
    inverted = 255 - scene()
    assert len(matcher.match(inverted)) == 0
    assert_at(Matcher().add(TEMPLATE, polarity=False).match(inverted), POSES)


def test_a_pale_part_is_found_on_a_paler_ground_but_a_darkened_one_is_not(matcher):
    assert_at(matcher.match(scene(image=ground(level=255))), POSES, 0.5, 0.8)
    assert len(matcher.match(scene(image=ground(level=255)) - 100)) == 0


def test_hue_tells_partly_hidden_parts_of_one_shape_apart():
    def coloured(image, bgr):
        return photo(50 + (image[..., None] - 50.0) / 175 * (np.array(bgr) - 50))

    red, blue = (80, 90, 230), (230, 90, 80)
    image = draw(ground(), BRACKET, (160, 120))
    whole = coloured(image, blue)
    image[:, 188:] = 50
    matcher = Matcher().add(coloured(TEMPLATE, red), "red")
    assert len(matcher.match(whole)) == 0
    assert matcher.add(coloured(TEMPLATE, blue), "blue").match(coloured(image, blue)).names == [
        "blue"
    ]
    assert matcher.match(coloured(image, red)).names == ["red"]


def spoiled(kind):
    image = draw(cluttered(5, 150, 140) if kind != "glare" else ground(150, 140), BRACKET, (75, 70))
    inside = draw(ground(150, 140, 0), BRACKET, (75, 70)) > 112
    if kind == "glare":
        return photo(
            draw(draw(image, [circle(0, 0, 6)], (90, 55), colour=255), [circle(0, 0, 2)], (9, 9))
        ), None
    if kind == "alpha":
        return np.dstack([photo(image) * inside[..., None], inside * np.uint8(255)]), None
    return photo(image), inside if kind == "mask" else None


@pytest.mark.parametrize("kind", ["cluttered margin", "glare", "mask", "alpha"])
def test_templates_as_users_crop_them(kind):
    picture, mask = spoiled(kind)
    assert_at(Matcher().add(picture, mask=mask).match(scene()), POSES, 0.5, 0.8)


@pytest.mark.parametrize("shape", [rectangle(60, 40), rectangle(90, 3)], ids=["rectangle", "line"])
def test_a_plain_shape_is_not_seen_in_a_grid_or_a_texture(shape):
    matcher = Matcher().add(template([shape]))
    rows, columns = np.indices((240, 320))
    grids = [50 + 175.0 * ((rows % pitch < 3) | (columns % pitch < 3)) for pitch in (10, 19, 29)]
    texture = cv2.resize(np.random.default_rng(0).uniform(0, 255, (60, 80)), (320, 240))
    assert [len(matcher.match(photo(image))) for image in (*grids, texture)] == [0] * 4
    assert_at(matcher.match(scene([((150, 120), 25)], [shape], ground())), [((150, 120), 25)], 0.5)


def test_each_object_gets_its_best_class_once():
    kinds = {"plain": BRACKET[:1], "one hole": BRACKET, "two holes": [*BRACKET, circle(20, -16, 7)]}
    matcher, image = Matcher(), cluttered(2, 420, 160)
    for index, (name, shape) in enumerate(kinds.items()):
        matcher.add(template(shape), name)
        draw(image, shape, (80 + 130 * index, 80), 50 * index)
    found = matcher.match(photo(image, noise=2))
    assert found[np.argsort(found.center[:, 0])].names == list(kinds)


def test_a_crowd_is_found_whole_on_any_number_of_threads():
    dot = template([circle(0, 0, 8)], 28, 28)
    matcher, image = Matcher().add(dot), np.tile(dot, (40, 50))
    found = matcher.match(image)
    assert len(np.unique(found.center // 28, axis=0)) == len(found) == 2000
    dotboost.set_num_threads(1)
    assert_same(matcher.match(image), found)


def test_region_and_max_matches(matcher):
    mask = np.zeros((240, 320), bool)
    mask[150:170, 220:240] = True
    assert_at(matcher.match(scene(), region=(60, 60, 100, 90)), POSES[:1])
    assert_at(matcher.match(scene(), region=mask), POSES[1:])
    assert len(matcher.match(scene(), region=mask & False)) == 0
    assert_same(matcher.match(scene(), max_matches=1), matcher.match(scene())[:1])


def test_adding_while_others_match():
    matcher, image = (
        Matcher().add(TEMPLATE, "bracket"),
        scene([((240, 60), 10)], CROSS, scene().astype(np.float32)),
    )
    first = matcher.templates[0]
    with ThreadPoolExecutor(3) as pool:
        adding = pool.submit(matcher.add, template(CROSS), "cross")
        seen = [sorted(found.names) for found in pool.map(matcher.match, [image] * 60)]
        adding.result()
    assert all(names in (["bracket"] * 2, ["bracket"] * 2 + ["cross"]) for names in seen)
    assert len(matcher.match(image)) == 3
    assert matcher.templates[0] is first


def test_saving_and_pickling_change_nothing(tmp_path):
    matcher = Matcher("opt", backgrounds=[background(3)]).add(TEMPLATE, origin=(3, 4))
    matcher.save(tmp_path / "model")
    copies = [dotboost.load(tmp_path / "model"), pickle.loads(pickle.dumps(matcher)), matcher]
    found = [copy.add(template(CROSS)).match(scene(), threshold=0) for copy in copies]
    for one in found[:2]:
        assert_same(one, found[2])
        np.testing.assert_array_equal(one.center, found[2].center)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"template": np.full((60, 60), 9, np.uint8)}, "no edges"),
        ({"template": TEMPLATE[:1, :1]}, "no edges"),
        ({"mask": np.zeros((100, 110))}, "no edges"),
        ({"mask": np.ones((3, 3))}, "mask must have"),
        ({"angles": (10, -10)}, "angles"),
        ({"scales": (0, 1)}, "scales"),
        ({"origin": "middle"}, "origin"),
    ],
)
def test_a_bad_template_is_refused(arguments, cause):
    with pytest.raises(DotboostError, match=cause):
        Matcher().add(**{"template": TEMPLATE, **arguments})


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("leds", range(36, 41)),
        ("ring", [24]),
        ("clips", [3]),
        ("clips-on-gear", [4]),
        ("large", range(15, 22)),
        ("turned", [1]),
        ("crosses", [2, 3]),
    ],
)
def test_real_parts(real_data, name, counts):
    matcher = Matcher().add(real_data / f"parts/{name}-template.png")
    assert len(matcher.match(next(real_data.glob(f"parts/{name}-scene.*")))) in counts


def test_the_command_teaches_from_a_box_and_narrows_a_saved_matcher(tmp_path, monkeypatch):
    def angles(command):
        result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
        return sorted(round(one["angle"]) for one in json.loads(result.stdout)["detections"])

    monkeypatch.chdir(tmp_path)
    cv2.imwrite("photo.png", scene([((80, 70), 0), ((230, 160), 50)], image=ground()))
    assert angles("match photo.png photo.png --box 25 20 135 120 --save part") == [0, 50]
    assert angles("match part photo.png --angles 40 60 --class photo") == [50]

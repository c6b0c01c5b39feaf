"""Templates that are small, soft, noisy or shiny, and the arguments that narrow a search."""

import cv2
import numpy as np
import pytest
from dotboost import DotboostError, Matcher
from dotboost.matcher.build import builder, self_test
from dotboost.matcher.build.masks import MODES
from drawn import background, paste, sprite
from pasting import assert_found, filmed, pasted, plain, reduced

OUTLINE = np.int32([(28, 36), (284, 24), (292, 150), (180, 176), (150, 292), (36, 270)])
ANGLES = [5, 48, 101, 166, -139, -77]


def part(shade=170, ground=60):
    return reduced(cv2.fillPoly(plain(320, 320, ground), [OUTLINE], (shade,) * 3))


def scribble(side, seed):
    points = np.random.default_rng(seed).integers(8, 4 * side - 8, (7, 2), np.int32)
    return reduced(cv2.polylines(plain(4 * side, 4 * side, 235), [points], False, (50,) * 3, 5))


@pytest.mark.parametrize("mode", MODES)
def test_a_small_icon_is_found_on_every_pixel_phase_with_any_mask_learning(mode):
    for side in (16, 22):
        scene, centres = pasted([scribble(side, side)] * 16, 235)
        matcher = Matcher(mode).add(scribble(side, side), angles=(-10, 10))
        assert_found(matcher.match(scene), centres, pixels=0.1)


def test_a_pixel_sharp_rectangle_is_found_at_every_shift():
    picture = cv2.rectangle(plain(160, 120, 0), (60, 30), (139, 77), (220,) * 3, -1)
    matcher = Matcher().add(picture)
    counts = {len(matcher.match(np.roll(picture, by, (0, 1)))) for by in np.ndindex(8, 8)}
    assert counts == {1}


def test_tick_boxes_cropped_with_no_margin():
    empty = cv2.rectangle(plain(16, 16, 255), (0, 0), (15, 15), (100,) * 3)
    ticked = cv2.polylines(empty.copy(), [np.int32([(4, 8), (7, 11), (12, 4)])], False, (30,) * 3)
    scene, centres = pasted([empty, ticked] * 8, 238)
    matcher = Matcher().add(empty, "empty", angles=(0, 0)).add(ticked, "ticked", angles=(0, 0))
    assert_found(matcher.match(scene), centres, ["empty", "ticked"] * 8)


@pytest.mark.parametrize("ground", [(70, 50, 30), (250, 250, 250)])
def test_a_sprite_trimmed_to_its_alpha(ground):
    outline = np.int32([(0, 0), (19, 0), (19, 7), (8, 7), (8, 21), (0, 21)])
    picture = cv2.fillPoly(np.zeros((22, 20, 4), np.uint8), [outline], (60, 190, 90, 255))
    scene, centres = pasted([picture] * 16, ground)
    matcher = Matcher().add(picture)
    assert_found(matcher.match(scene), centres, angles=0)
    np.testing.assert_array_equal(matcher.templates[0].mask, picture[..., 3] > 0)


def test_a_sprite_whose_outline_runs_beside_a_stronger_edge():
    matcher = Matcher().add(sprite("badge"), angles=(-10, 10), scales=(0.38, 0.7))
    for side in range(56, 82, 3):
        scene = background(side)
        paste(scene, "badge", (150, 120), (side, side))
        assert matcher.match(scene).scale == pytest.approx([side / 120], abs=0.01)


def test_a_large_crop_of_small_print_is_found_in_its_page():
    rng, page = np.random.default_rng(0), plain(640, 480, 245)
    for y in range(16, 480, 17):
        words = "".join(rng.choice(list("abcdefghiklmnoprstu   "), 95))
        cv2.putText(page, words, (4, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (25,) * 3, 1, cv2.LINE_AA)
    for x, y in rng.integers(0, 300, (3, 2)).tolist():
        matcher = Matcher().add(page, box=(x, y, x + 230, y + 150))
        for shift in range(6):
            found = matcher.match(np.pad(page, ((2 * shift, 0), (shift, 0), (0, 0)), "edge"))
            centre = np.array([(x + shift + 115, y + 2 * shift + 75)])
            assert_found(found, centre, angles=0, pixels=0.02)


def test_the_drawing_shows_the_fitted_edges_and_the_direction():
    scene, ((x, y),) = pasted([part()], 60, [90])
    drawing = Matcher().add(part()).match(scene).draw(scene)
    edges = cv2.dilate(cv2.Canny(scene, 50, 100), np.ones((3, 3))) > 0
    marked = (drawing == (255, 0, 255)).all(axis=2)
    assert marked.sum() == (marked & edges).sum() > 100
    changed = (drawing != scene).any(axis=2)[:, int(x)]
    assert changed[int(y) - 20 : int(y)].all()
    assert not changed[int(y) + 3 : int(y) + 20].any()


@pytest.mark.parametrize("width", [2, 5])
def test_soft_spots_are_found_once_and_noise_is_not(width):
    distance = np.hypot(*np.indices((8 * width,) * 2) + 0.5 - 4 * width)
    spot = np.dstack([35 + 140 * np.exp(-0.5 * (distance / width) ** 2)] * 3).astype(np.uint8)
    scene, centres = pasted([spot] * 8, 35)
    scene = np.vstack([scene, plain(scene.shape[1], 200, 35)])
    assert_found(Matcher().add(filmed(spot, 3, seed=1)).match(filmed(scene, 3)), centres, angles=0)


@pytest.mark.parametrize(("side", "width"), [(400, 14), (920, 16)])
def test_concentric_rings_are_found_once(side, width):
    picture = plain(side, side, 125)
    for ring, radius in enumerate(range(side // 2 - 16, 0, -width)):
        cv2.circle(picture, (side // 2,) * 2, radius, (185 - 120 * (ring % 2),) * 3, -1)
    scene, centres = pasted([reduced(picture)] * 4, 125)
    assert_found(Matcher().add(filmed(reduced(picture))).match(filmed(scene)), centres, angles=0)


def test_a_ball_among_its_neighbours():
    picture = plain(960, 800, 40)
    centres = np.array([(30 + 36 * x + 18 * (y % 2), 35 + 32 * y) for x, y in np.ndindex(5, 5)])
    for centre in centres:
        for radius in range(68, 0, -2):
            cv2.circle(picture, (4 * centre).tolist(), radius, (220 - radius**2 / 50,) * 3, -1)
    scene, (x, y) = filmed(reduced(picture)), centres[12]
    assert_found(Matcher().add(scene, box=(x - 21, y - 21, x + 21, y + 21)).match(scene), centres)


@pytest.mark.parametrize("template_noise", [1, 15])
def test_noise_of_a_third_of_the_contrast(template_noise):
    scene, centres = pasted([part(145, 100)] * 6, 100, ANGLES)
    matcher = Matcher().add(filmed(part(145, 100), template_noise, seed=1))
    assert_found(matcher.match(filmed(scene, 15)), centres, angles=ANGLES, degrees=2)


@pytest.mark.parametrize("count", [3, 8])
def test_glints_that_differ_on_every_copy(count):
    def shiny(seed):
        rng, picture = np.random.default_rng(seed), part(120, 50)
        for centre in rng.permutation(np.argwhere(picture[..., 0] == 120))[:count, ::-1].tolist():
            axes = rng.integers((3, 2), (8, 4)).tolist()
            cv2.ellipse(picture, centre, axes, rng.uniform(0, 180), 0, 360, (255,) * 3, -1)
        return picture

    scene, centres = pasted([shiny(seed) for seed in range(6)], 50, ANGLES)
    assert_found(Matcher().add(filmed(shiny(9))).match(filmed(scene)), centres, angles=ANGLES)


@pytest.mark.parametrize("cover", ["plain", "textured"])
def test_a_textured_object_that_is_30_percent_hidden(cover):
    picture = np.ascontiguousarray(background(4, 200, 200)[50:150, 40:160])
    hidden = picture.copy()
    hidden[:, :36] = (40, 160, 220) if cover == "plain" else background(5, 200, 200)[:100, :36]
    scene, centres = pasted([hidden] * 3, 128, ANGLES[:3])
    assert_found(Matcher().add(picture).match(filmed(scene)), centres, angles=ANGLES[:3])


def test_the_right_outline_around_other_content_is_no_match():
    def tile(seed):
        picture = cv2.rectangle(plain(100, 100, 240), (6, 6), (93, 93), (20,) * 3, -1)
        picture[12:88, 12:88] = cv2.resize(
            np.random.default_rng(seed).integers(0, 256, (9, 9), np.uint8), (76, 76)
        )[..., None]
        return picture

    scene, centres = pasted([tile(seed) for seed in range(4)], 240)
    assert_found(Matcher().add(tile(0)).match(filmed(scene)), centres[:1])


def test_a_box_teaches_what_the_crop_does():
    scene, _ = pasted([part()] * 2, 60, [0, 70])
    box, whole = (22, 20, 106, 108), np.ones(scene.shape[:2], bool)
    found = Matcher().add(scene[20:108, 22:106]).match(scene)
    for matcher in (Matcher().add(scene, box=box), Matcher().add(scene, mask=whole, box=box)):
        np.testing.assert_allclose(matcher.match(scene).corners, found.corners, atol=0.02)
        np.testing.assert_array_equal(matcher.templates[0].pixels, scene[20:108, 22:106])


@pytest.mark.parametrize(
    "box", [(0, 0, 81, 40), (30, 10, 20, 40), (-1, 0, 9, 9), (1, 2, 3), "all", (0, 0, np.nan, 9)]
)
def test_a_bad_box_is_refused(box):
    with pytest.raises(DotboostError, match="box"):
        Matcher().add(part(), box=box)


def test_one_call_can_narrow_the_angles_scales_and_classes():
    bar = reduced(cv2.rectangle(plain(320, 320, 60), (80, 120), (239, 199), (170,) * 3, -1))
    larger = cv2.resize(part(), None, fx=1.25, fy=1.25)
    scene, centres = pasted([part(), part(), larger, bar], 60, [10, 175, -60, 20])
    matcher = Matcher().add(part(), "part", scales=(0.9, 1.3)).add(bar, "bar")
    assert_found(matcher.match(scene), centres)
    assert_found(matcher.match(scene, 0.7, classes="bar"), centres[3:], ["bar"])
    assert_found(matcher.match(scene, scales=(1.2, 2)), centres[2:3])
    assert_found(matcher.match(scene, angles=(0, 15), classes=["part"]), centres[:1])
    turned = matcher.match(scene, angles=(170, 210))
    assert_found(turned, centres[[1, 3]])
    assert sorted(turned.angle) == pytest.approx([175, 200], abs=0.3)
    assert len(matcher.match(scene, classes=[])) == 0
    for arguments, cause in [
        ({"classes": "nut"}, "no 'nut'"),
        ({"scales": (2, 3)}, "wider"),
        ({"angles": (9, 1)}, "angles"),
    ]:
        with pytest.raises(DotboostError, match=cause):
            matcher.match(scene, **arguments)


def test_add_searches_more_finely_until_its_own_copies_are_found(monkeypatch):
    picture = scribble(48, 3)
    scene, centres = pasted([picture] * 6, 235, ANGLES)
    monkeypatch.setattr(builder, "_coarse_step", lambda *_: 5)
    assert_found(Matcher().add(picture).match(scene), centres, angles=ANGLES)
    monkeypatch.setattr(self_test, "run", lambda *_: self_test.Result(1, 1, 1))
    assert len(Matcher().add(picture).match(scene)) < len(centres)


def test_a_template_that_cannot_be_found_is_refused_with_advice():
    with pytest.raises(DotboostError, match=r"found in only .* narrow"):
        Matcher().add(scribble(16, 0), scales=(0.05, 0.2))


@pytest.mark.parametrize(
    ("ink", "ground"), [((170,) * 3, 240), ((0, 0, 230), 0), ((250, 90, 0), 20)]
)
def test_lines_of_one_pixel_in_a_colour_screenshot(ink, ground):
    picture = cv2.rectangle(plain(48, 36, ground), (4, 5), (43, 30), ink)
    picture[12, 4:30] = picture[12:30, 14] = ink
    scene, centres = pasted([picture] * 8, ground)
    assert_found(Matcher().add(picture).match(scene), centres, angles=0, pixels=0.05)


def test_a_crop_with_its_detail_at_one_end_is_found_at_the_border():
    picture = plain(170, 40, 200)
    picture[:, :50] = background(2, 200, 200)[60:100, 60:110]
    picture[14:26, 152:164] = 40
    matcher = Matcher().add(picture)
    for turns in range(4):
        scene = np.rot90(picture, turns)
        assert_found(matcher.match(scene), np.array([scene.shape[1::-1]]) / 2)


def test_a_faint_texture_beside_one_strong_edge_fixes_the_pose():
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 45, (240, 300)), (0, 0), 2)
    scene = np.uint8(110 + grain)
    scene[np.add(*np.indices(scene.shape)) > 370] = 250
    found = Matcher().add(scene, box=(80, 60, 208, 188)).match(scene)
    assert_found(found, np.array([(144, 124)]), angles=0, pixels=0.05)


def test_a_small_part_is_found_among_far_more_candidates_than_are_verified():
    picture = scribble(20, 1)
    others = [np.rot90(scribble(20, seed), seed)[:, ::-1] for seed in range(2, 60)]
    pictures = others * 10
    pictures[300] = picture
    scene, centres = pasted(pictures, 235, columns=24)
    assert_found(Matcher().add(picture).match(filmed(scene, blur=0.4))[:1], centres[[300]])


def test_a_crowd_does_not_use_up_the_candidates_of_its_hidden_members():
    whole = cv2.resize(part(), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    hidden = whole.copy()
    hidden[:, 31:] = 60
    angles = np.arange(400) * 47 % 360 - 180
    scene, centres = pasted([whole] * 390 + [hidden] * 10, 60, angles, columns=20)
    assert_found(Matcher().add(whole).match(filmed(scene)), centres)


def test_a_short_outline_must_be_more_nearly_whole():
    def confidence(side):
        picture = cv2.resize(part(), (side, side), interpolation=cv2.INTER_AREA)
        hidden = picture.copy()
        hidden[:, 3 * side // 4 :] = 60
        return Matcher().add(picture).match(pasted([hidden], 60)[0], threshold=0.3).confidence[0]

    assert confidence(16) < confidence(80) - 0.08


def test_of_two_partial_likenesses_the_one_in_the_templates_shades_ranks_first():
    def picture(left, right):
        shaded = np.where(part() > 115, np.linspace(left, right, 80)[:, None], 40).astype(np.uint8)
        return cv2.GaussianBlur(shaded, (0, 0), 0.6)

    copies = [picture(220, 120), picture(120, 220)]
    for copy in copies:
        copy[58:] = 40
    scene, centres = pasted(copies, 40)
    found = Matcher().add(picture(120, 220)).match(scene, threshold=0.4)
    assert_found(found[:1], centres[1:])
    assert found.confidence[0] > found.confidence[1] + 0.015

"""Classes and poses that look alike."""

import cv2
import numpy as np
import pytest
from dotboost import Matcher
from pasting import assert_found, filmed, pasted, plain, reduced

FONT = cv2.FONT_HERSHEY_SIMPLEX
ANGLES = [0, 37, 95, 141, 178, -163, -88, -21]


def matcher_of(pictures, **options):
    matcher = Matcher()
    for name, picture in pictures.items():
        matcher.add(picture, name, **options)
    return matcher


def lamp(colour):
    picture = cv2.circle(plain(144, 144, 60), (72, 72), 56, (180,) * 3, -1)
    return reduced(cv2.circle(picture, (72, 72), 42, colour, -1))


LAMPS = {
    "red": lamp((30, 50, 210)),
    "amber": lamp((30, 190, 230)),
    "green": lamp((60, 160, 30)),
    "blue": lamp((230, 100, 30)),
    "dark": lamp((90, 90, 90)),
    "white": lamp((250, 250, 250)),
}


def button(label):
    picture = cv2.rectangle(plain(300, 70, 235), (5, 5), (294, 64), (150, 110, 40), -1)
    return cv2.putText(
        picture, f"Open valve {label}", (80, 40), FONT, 0.5, (255,) * 3, 1, cv2.LINE_AA
    )


@pytest.mark.parametrize("light", [1, 0.6])
def test_classes_that_differ_in_colour(light):
    scene, centres = pasted(list(LAMPS.values()), 60)
    assert_found(matcher_of(LAMPS).match(filmed(scene * light)), centres, LAMPS)


def test_another_hue_is_no_match_unless_colour_is_ignored_or_absent():
    scene, centres = pasted([LAMPS[name] for name in ("red", "green", "blue", "dark")], 60)
    matcher = Matcher().add(LAMPS["red"])
    assert_found(matcher.match(scene), centres[:1])
    assert_found(matcher.match(scene * np.float32([0.7, 0.8, 0.9])), centres[:1])
    assert_found(Matcher().add(LAMPS["red"], color=False).match(scene), centres)
    grey = cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY)
    assert_found(matcher.match(grey), centres)
    assert_found(matcher.match(np.dstack([grey] * 3)), centres)
    assert_found(
        Matcher().add(cv2.cvtColor(LAMPS["red"], cv2.COLOR_BGR2GRAY)).match(scene), centres
    )


def test_thin_strokes_have_a_hue_too():
    def arrow(colour):
        return reduced(
            cv2.arrowedLine(plain(112, 96, 245), (12, 80), (96, 20), colour, 8, tipLength=0.4)
        )

    scene, centres = pasted([arrow((20, 20, 220)), arrow((20, 140, 20)), arrow((220, 60, 20))], 245)
    assert_found(Matcher().add(arrow((20, 20, 220))).match(scene), centres[:1])


@pytest.mark.parametrize("blur", [0.01, 0.8])
def test_large_classes_that_differ_in_one_digit(blur):
    pictures = {digit: button(digit) for digit in "0356789"}
    scene, centres = pasted(list(pictures.values()), 235, columns=2)
    found = matcher_of(pictures, angles=(0, 0)).match(filmed(scene, blur, blur))
    assert_found(found, centres, pictures)


@pytest.mark.parametrize("digit", "3568")
def test_the_exact_copy_ranks_above_its_look_alikes(digit):
    scene, centres = pasted([button(own) for own in "3568"], 235, columns=2)
    found = Matcher().add(button(digit), angles=(0, 0)).match(scene, max_matches=1)
    assert_found(found, centres[["3568".index(digit)]])


def test_characters_that_contain_each_other():
    pictures = {
        letter: reduced(cv2.putText(plain(80, 88, 235), letter, (12, 70), FONT, 2.3, (25,) * 3, 6))
        for letter in "EFLPRBOQCG38"
    }
    scene, centres = pasted(list(pictures.values()), 235)
    assert_found(
        matcher_of(pictures, angles=(-5, 5)).match(filmed(scene, blur=0.5)), centres, pictures
    )


@pytest.mark.parametrize("light", [1, 0.7])
def test_an_active_and_a_greyed_icon(light):
    def icon(ink):
        picture = cv2.rectangle(plain(96, 96, 240), (14, 22), (80, 76), (ink,) * 3, 7)
        return reduced(cv2.line(picture, (14, 22), (56, 56), (ink,) * 3, 7))

    pictures = {"active": icon(50), "greyed": icon(170)}
    scene, centres = pasted(list(pictures.values()) * 4, 240)
    assert_found(
        matcher_of(pictures).match(filmed(scene * light, 1, 0.3)), centres, list(pictures) * 4
    )


def disc_with_a_dot():
    picture = cv2.circle(plain(400, 400, 50), (200, 200), 176, (200,) * 3, -1)
    return reduced(cv2.circle(picture, (330, 200), 10, (90,) * 3, -1))


def gear_with_a_keyway():
    turn = np.arange(30 * 8) * 2 * np.pi / (30 * 8)
    rim = (215 + 20 * (np.arange(len(turn)) % 8 < 4)) * np.exp(1j * turn)
    points = np.rint(rim[:, None].view(float) + 256).astype(np.int32)
    picture = cv2.circle(
        cv2.fillPoly(plain(512, 512, 220), [points], (60,) * 3), (256, 256), 70, (220,) * 3, -1
    )
    return reduced(cv2.rectangle(picture, (320, 244), (344, 268), (220,) * 3, -1))


def square_with_a_faint_print():
    picture = cv2.rectangle(plain(400, 400, 210), (40, 40), (359, 359), (40,) * 3, -1)
    return reduced(cv2.putText(picture, "K7", (80, 160), FONT, 2.5, (75,) * 3, 6))


@pytest.mark.parametrize("draw", [disc_with_a_dot, gear_with_a_keyway, square_with_a_faint_print])
def test_a_nearly_symmetric_part_has_one_right_pose(draw):
    picture = draw()
    scene, centres = pasted([picture] * len(ANGLES), picture[0, 0], ANGLES)
    assert_found(
        Matcher().add(filmed(picture, seed=1)).match(filmed(scene)), centres, angles=ANGLES
    )


def test_a_part_without_the_templates_speck_reports_the_angle_nearest_zero():
    picture = reduced(cv2.rectangle(plain(320, 320, 210), (40, 40), (279, 279), (40,) * 3, -1))
    scene, centres = pasted([picture] * 4, 210, [10, 100, -160, -70])
    matcher = Matcher().add(cv2.circle(picture.copy(), (25, 30), 2, (200,) * 3, -1))
    assert_found(matcher.match(filmed(scene)), centres, angles=[10, 10, 20, 20])


def leads(parallax=0):
    """A dark package with a print, between rows of leads that run on beyond any crop of it."""
    picture = cv2.rectangle(plain(1600, 1600, 25), (0, 600), (1600, 1000), (45,) * 3, -1)
    for x in range(0, 1600, 56):
        for y in (440, 1000):
            cv2.rectangle(picture, (x, y), (x + 26, y + 160), (230,) * 3, -1)
    return reduced(
        cv2.putText(picture, "AX 42", (590 + 4 * parallax, 850), FONT, 4.5, (95,) * 3, 14)
    )


@pytest.mark.parametrize("parallax", [0, 3, -3, 5])
def test_repeating_leads_do_not_move_the_pose(parallax):
    matcher = Matcher().add(filmed(leads(), seed=1), box=(90, 118, 310, 282))
    for angle in ANGLES:
        scene, centres = pasted([leads(parallax)], 25, [angle])
        centres += parallax * np.array([np.cos(np.radians(angle)), -np.sin(np.radians(angle))])
        assert_found(matcher.match(filmed(scene), max_matches=1), centres, angles=[angle])

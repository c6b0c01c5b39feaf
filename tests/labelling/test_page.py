import cv2
import dotboost
import numpy as np
import pytest
from dotboost.geometry.boxes import nearest
from dotboost.labelling.loop import Loop
from dotboost.labelling.store import open_store
from dotboost.labelling.training import Training
from drawn import QUICK, assert_finds, frames
from labelling.patches import NONE, PLACES, eventually, labels, write_patches

pytest.importorskip("selenium")
from labelling.driving import Page
from selenium.webdriver import Keys


def saved(page, folder):
    """The labels on disk, once the page says that they are there."""
    page.wait_for_text("#saved", "Saved")
    return dotboost.Dataset.load(folder / "dotboost-labels.json")


def assert_near(boxes, expected, pixels=1):
    np.testing.assert_allclose(boxes, np.reshape(expected, (-1, 4)), atol=pixels)


def test_from_an_unlabelled_folder_to_a_model_that_detects(browser, serve, tmp_path, monkeypatch):
    data = frames(6, seed=3)
    for index, sample in enumerate(data):
        cv2.imwrite(str(tmp_path / f"{index}.png"), sample.image())
    # One model makes all the suggestions, to keep this quick.
    needs_training = Loop.needs_training
    monkeypatch.setattr(Loop, "needs_training", lambda it: not it.round and needs_training(it))
    server, loop = serve(tmp_path, Training(QUICK))
    page = Page(browser, server.url)
    page.press("r")
    page.press("badge" + Keys.ENTER)
    page.wait_for_text("#classes", "badge")

    accepted = 0
    for turn in range(len(data)):
        name = page.text("#image-name")
        index = int(name[0])
        if turn >= 2:
            eventually(lambda: loop.round)
            found = loop.suggestions(index)
            found = found[found.confidence >= loop.round.model.detector.threshold]
            page.wait_for_count(".suggestion", len(found))
            page.press("s")
            for right in nearest(found.xyxy, data[index].xyxy)[0] > 0.6:
                page.press("a" if right else "x")
                accepted += right
        eventually(lambda: page.text("#saved") != "Saving…")
        covered = nearest(data[index].xyxy, loop.store.sample(index).xyxy)
        for box in data[index].xyxy[covered[0] < 0.6]:
            page.draw(box)
        page.press(Keys.ENTER)
        if page.count("dialog[open]"):
            page.press("x")
        page.wait_for_text("#image-counts", f"{turn + 1} of 6")
        if turn < len(data) - 1:
            eventually(lambda name=name: page.text("#image-name") != name)
            page.wait_for_image()

    assert accepted >= 4
    page.push("[data-action=trainFinal]")
    page.wait_for_text("#model-saved", "model.dotboost")
    model = dotboost.load(tmp_path / "model.dotboost")
    assert model.class_names == ["badge"]
    (unseen,) = frames(1, seed=4)
    assert_finds(model.detect(unseen.image(), 0.5), unseen.xyxy, overlap=0.5)
    assert not page.errors()


def test_drawing_moving_resizing_deleting_and_undoing(browser, serve, folder):
    page = Page(browser, serve(folder)[0].url)
    page.drag((100, 90), (40, 30))
    assert_near(saved(page, folder)[0].xyxy, [40, 30, 100, 90])
    page.click([40, 30, 100, 90])
    page.drag((70, 60), (10, 80))
    assert_near(saved(page, folder)[0].xyxy, [0, 50, 60, 110])
    page.drag((60, 110), (90, 130))
    page.drag((45, 50), (40, 20))
    assert_near(saved(page, folder)[0].xyxy, [0, 20, 90, 130])

    page.draw([200, 100, 322, 150])
    page.click([200, 100, 320, 150])
    page.press("i")
    (sample,) = saved(page, folder)
    assert_near(sample.ignore, [200, 100, 320, 150])
    assert not sample.complete
    page.click([0, 20, 90, 130])
    page.press(Keys.DELETE + "f")
    (sample,) = saved(page, folder)
    assert sample.complete and not sample.objects

    page.press(Keys.ARROW_RIGHT)
    page.wait_for_image("b.png")
    page.press("z", Keys.CONTROL)
    page.wait_for_image("a.png")
    page.press("zzy")
    (sample,) = saved(page, folder)
    assert_near(sample.xyxy, [0, 20, 90, 130])
    assert len(sample.ignore) == 1 and not sample.complete
    assert not page.errors()


def test_choosing_the_next_class_leaves_the_last_box_alone(browser, serve, folder):
    page = Page(browser, serve(folder)[0].url)
    page.draw(PLACES[0])
    page.press("c")
    page.press("dog" + Keys.ENTER)
    page.wait_for_text("#classes [aria-current=true]", "dog")
    page.draw(PLACES[1])
    page.press("1")
    data = saved(page, folder)
    assert [data.class_names[index] for index in data[0].class_id] == ["object", "dog"]


def test_suggestions_become_labels_only_when_accepted(browser, serve, folder, trainings):
    page = Page(browser, serve(folder)[0].url)
    for box in PLACES[:3]:
        page.draw(box)
    page.wait_for_count(".suggestion", 2)
    assert_near(saved(page, folder)[0].xyxy, PLACES[:3])

    page.click(PLACES[4])
    page.push("[data-action=remove]")
    page.press(",,,,,")
    page.wait_for_count(".suggestion", 2)
    page.press("a", Keys.SHIFT)
    (sample,) = saved(page, folder)
    assert_near(sample.xyxy, [*PLACES[:4], PLACES[5]])
    assert_near(sample.negatives, PLACES[4])
    eventually(lambda: len(trainings[-1].data[0].negatives))
    page.press("zz")
    page.wait_for_count(".suggestion", 3)

    # Finishing asks what is to become of the open suggestions.
    page.press(Keys.ENTER)
    page.wait_for_text("#finish-question", "3 suggestions")
    page.press("x")
    page.wait_for_image("c.png")
    assert_near(saved(page, folder)[0].negatives, PLACES[3:])

    page.wait_for_count(".suggestion", 3)
    page.click(PLACES[0])
    page.drag(PLACES[0][2:], (100, 100))
    assert_near(saved(page, folder)[1].xyxy, [20, 30, 100, 100])
    assert not page.errors()


def test_a_doubt_leads_to_its_label(browser, serve, folder, trainings):
    with open_store(folder) as store:
        store.edit(1, labels(PLACES[:3]), NONE, finished=True)
    page = Page(browser, serve(folder)[0].url)
    page.wait_for_text("#doubts", "Check 1 doubted label")
    page.press("d")
    page.wait_for_text("#hint", "sees no object")
    page.press("x")
    assert_near(saved(page, folder)[0].xyxy, PLACES[:2])


def test_zooming_and_panning_a_large_16_bit_image(browser, serve, tmp_path):
    image = np.full((4000, 5000), 500, np.uint16)
    image[1000:1030, 3000:3040] = 4000
    cv2.imwrite(str(tmp_path / "large.tif"), image)
    page = Page(browser, serve(tmp_path)[0].url)
    for _ in range(7):
        page.wheel((3020, 1015), -200)
    before = page.on_screen((3020, 1015))
    page.drag((3020, 1015), (2980, 1045), button=2)
    after = page.on_screen((3020, 1015))
    assert after[0] < before[0] - 60 and after[1] > before[1] + 45

    shot = cv2.imdecode(np.frombuffer(browser.get_screenshot_as_png(), np.uint8), 0)
    inside, outside = page.on_screen((3010, 1008)), page.on_screen((2990, 1008))
    assert shot[inside[1], inside[0]] > 200 and shot[outside[1], outside[0]] < 60
    page.draw([3000, 1000, 3040, 1030])
    assert_near(saved(page, tmp_path)[0].xyxy, [3000, 1000, 3040, 1030])


def test_names_stay_text(browser, serve, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    write_patches(tmp_path / f"{markup}.png")
    page = Page(browser, serve(tmp_path)[0].url)
    page.draw(PLACES[0])
    page.click(PLACES[0])
    page.press("c")
    page.press(markup + Keys.ENTER)
    page.wait_for_text(".label", markup)
    assert markup in page.text("#classes") and markup in page.text("#images")
    assert page.count("img") == 1
    assert saved(page, tmp_path).class_names == [markup]
    assert not page.errors()


def test_a_stale_tab_is_told_and_overwrites_nothing(browser, serve, folder):
    server, loop = serve(folder)
    page = Page(browser, server.url)
    # As in a tab in the background, whose timers the browser has stopped.
    browser.execute_async_script("setTimeout = arguments[0]")
    loop.store.edit(0, labels(PLACES[:2]), NONE, finished=False)
    page.draw(PLACES[5])
    page.wait_for_text("#alert", "changed in another tab")
    page.wait_for_count(".label", 2)
    page.press("z")
    assert_near(saved(page, folder)[0].xyxy, PLACES[:2])


def test_a_failed_save_is_shown_and_tried_again(browser, serve, folder):
    page = Page(browser, serve(folder)[0].url)
    (obstacle := folder / "dotboost-labels.json").mkdir()
    page.draw(PLACES[0])
    page.wait_for_text("#alert", "Not saved")
    obstacle.rmdir()
    assert_near(saved(page, folder)[0].xyxy, PLACES[0])


def test_an_unreadable_image_says_so_and_can_be_skipped(browser, serve, folder):
    (folder / "b.png").write_text("no image")
    page = Page(browser, serve(folder)[0].url)
    page.press(Keys.ARROW_RIGHT)
    page.wait_for_text("#unreadable", "b.png")
    page.press("n")
    eventually(lambda: not page.text("#unreadable"))
    page.wait_for_image()

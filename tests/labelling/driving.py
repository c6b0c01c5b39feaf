"""The page in a real browser, used through the mouse and the keyboard."""

import shutil

import numpy as np
from labelling.patches import eventually
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By


def start_browser(width=1280, height=860):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    # Chromium's sandbox cannot start in most containers, and it is shown only our own page.
    for argument in ["--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu"]:
        options.add_argument(argument)
    options.add_argument(f"--window-size={width},{height}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


class Page:
    """Points are in the image's pixels."""

    def __init__(self, driver, url, image=1):
        self.driver = driver
        driver.get("about:blank")
        driver.get_log("browser")
        driver.get(f"{url}#{image}")
        self.wait_for_image()

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def settle(self):
        """Wait until the page has been drawn again."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def wait_for_image(self, name=None):
        if name:
            self.wait_for_text("#image-name", name)
        ready = "document.querySelector('[data-action=finish]:enabled kbd') && document.images[0]"
        eventually(lambda: self.evaluate(f"({ready})?.naturalWidth"))
        self.settle()

    def text(self, selector):
        return self.evaluate("document.querySelector(arguments[0]).textContent", selector)

    def wait_for_text(self, selector, text):
        eventually(lambda: text in self.text(selector))

    def count(self, selector):
        return self.evaluate("document.querySelectorAll(arguments[0]).length", selector)

    def wait_for_count(self, selector, count):
        eventually(lambda: self.count(selector) == count)

    def on_screen(self, point):
        left, top, scale = self.evaluate(
            "((image, r) => [r.left, r.top, r.width / image.naturalWidth])"
            "(document.images[0], document.images[0].getBoundingClientRect())"
        )
        return np.rint(np.multiply(point, scale) + np.array([left, top])).astype(int).tolist()

    def drag(self, start, end, button=0):
        actions = ActionBuilder(self.driver, duration=0)
        mouse = actions.pointer_action
        mouse.move_to_location(*self.on_screen(start)).pointer_down(button)
        mouse.move_to_location(*self.on_screen(end)).pointer_up(button)
        actions.perform()
        self.settle()

    def draw(self, box):
        self.drag(box[:2], box[2:])

    def click(self, box):
        middle = np.reshape(box, (2, 2)).mean(axis=0)
        self.drag(middle, middle)

    def wheel(self, point, pixels):
        origin = ScrollOrigin.from_viewport(*self.on_screen(point))
        ActionChains(self.driver, duration=0).scroll_from_origin(origin, 0, pixels).perform()
        self.settle()

    def press(self, keys, modifier=None):
        actions = ActionChains(self.driver, duration=0)
        if modifier:
            actions.key_down(modifier).send_keys(keys).key_up(modifier)
        else:
            actions.send_keys(keys)
        actions.perform()
        self.settle()

    def push(self, selector):
        self.driver.find_element(By.CSS_SELECTOR, selector).click()
        self.settle()

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]

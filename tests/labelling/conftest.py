import shutil
import threading
from contextlib import ExitStack, closing

import pytest
from dotboost import Detector
from dotboost.labelling import training
from dotboost.labelling.loop import Loop
from dotboost.labelling.store import open_store
from dotboost.labelling.trainer import Trainer
from labelling.patches import PatchDetector, write_patches


@pytest.fixture
def folder(tmp_path):
    write_patches(tmp_path / "photos/a.png", [1, 1, 1, 0.9, 0.6, 0.3])
    write_patches(tmp_path / "photos/b.png", [1, 1])
    write_patches(tmp_path / "photos/c.png", [0.5, 0.55, 0.45])
    return tmp_path / "photos"


@pytest.fixture
def store(folder):
    with open_store(folder) as opened:
        yield opened


@pytest.fixture
def trainings(monkeypatch):
    """Makes training instant, and lists the stand-ins that it gave."""
    made = []

    def train(data, recipe, **_):
        made.append(PatchDetector(data, recipe))
        return made[-1]

    monkeypatch.setattr(Detector, "train", train)
    monkeypatch.setattr(training, "_UNCALIBRATED_TEMPERATURE", 1)
    return made


@pytest.fixture
def serve():
    """Serves a folder until the test ends. Gives the server and its loop."""
    pytest.importorskip("flask")
    from dotboost.labelling.web.server import Server

    with ExitStack() as stack:

        def start(folder, settings=None):
            loop = Loop(stack.enter_context(open_store(folder)), settings)
            trainer = stack.enter_context(closing(Trainer(loop, folder / "model.dotboost")))
            server = Server(loop, trainer)
            thread = threading.Thread(target=server.run)
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            return server, loop

        yield start


@pytest.fixture(scope="package")
def browser():
    """Chromium with its driver, both from the system, so that Selenium downloads nothing."""
    pytest.importorskip("selenium")
    if not shutil.which("chromedriver"):
        pytest.skip("there is no chromedriver")
    from labelling.driving import start_browser

    with start_browser() as driver:
        yield driver

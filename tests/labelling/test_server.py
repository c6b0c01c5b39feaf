import json
import os
import signal
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from dotboost import Dataset
from dotboost.cli import main
from dotboost.labelling.store import open_store
from labelling.patches import PLACES, write_patches
from PIL import Image
from running import started

pytest.importorskip("flask")

BOX = {"xyxy": PLACES[0], "classId": 0, "ignored": False}
EDIT = {"boxes": [BOX], "rejected": [], "finished": True, "editor": "e", "base": 0, "revision": 1}


def ask(url, method="GET", message=None, **headers):
    """The response, with its `body`. The path is sent as it is written."""
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc)) as connection:
        headers = {"Content-Type": "application/json"} | headers
        connection.request(method, parts.path, message and json.dumps(message), headers)
        response = connection.getresponse()
        response.body = response.read()
    return response


def test_only_the_page_s_own_requests_are_answered(serve, folder):
    server, loop = serve(folder)
    parts, route = urlsplit(server.url), "api/images/0/labels"
    origin = f"http://{parts.netloc}"
    assert parts.hostname == "127.0.0.1"
    for url, headers in [
        (f"{origin}/{route}", {}),
        (f"{origin}/wrong/{route}", {}),
        (f"{origin}/%C3%A9/{route}", {}),
        (server.url + route, {"Host": f"other.example:{parts.port}"}),
        (server.url + route, {"Host": "127.0.0.1.example"}),
        (server.url + route, {"Origin": "http://other.example"}),
        (server.url + route, {"Origin": "http://127.0.0.1:1"}),
        (server.url + route, {"Origin": "null"}),
    ]:
        for response in ask(url, **headers), ask(url, "PUT", EDIT, **headers):
            assert response.status in (400, 403), (url, headers)
            assert parts.path.strip("/") not in f"{response.headers}{response.body}"
    assert loop.store.version == 0
    assert ask(server.url + route, "PUT", EDIT, Origin=origin).status == 200
    page = ask(server.url, Host=f"localhost:{parts.port}")
    assert page.status == 200 and "default-src 'self'" in page.headers["Content-Security-Policy"]


def test_the_launch_address_works_once(serve, folder):
    server, _ = serve(folder)
    assert ask(server.launch_url).headers["Location"] == urlsplit(server.url).path
    assert ask(server.launch_url).status == 403


def test_no_route_gives_other_files(serve, folder):
    url = serve(folder)[0].url
    for path in ["static/../app.py", "static/%2e%2e/app.py", "a.png", "api/images/3/pixels"]:
        assert ask(url + path).status == 404
    assert ask(f"{url}api/images/-1/pixels").status == 404


@pytest.mark.parametrize(
    "change",
    [
        {"boxes": None},
        {"boxes": [{}]},
        {"boxes": [BOX | {"xyxy": [0, 0, 0, 0]}]},
        {"boxes": [BOX | {"xyxy": [0, 0, 9, float("nan")]}]},
        {"boxes": [BOX | {"classId": 1}]},
        {"boxes": [BOX | {"classId": -1}]},
        {"rejected": [[1, 2]]},
        {"finished": "yes"},
        {"revision": 0},
    ],
)
def test_a_malformed_edit_changes_nothing(serve, folder, change):
    server, loop = serve(folder)
    assert ask(f"{server.url}api/images/0/labels", "PUT", EDIT | change).status == 400
    assert not loop.store.path.exists()


def test_images_are_shown_and_labelled_upright_whatever_their_names(serve, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    name = os.fsdecode(b"caf\xe9 #1.JPG")
    Image.new("RGB", (300, 100)).save(tmp_path / name, "JPEG", exif=exif)
    server, loop = serve(tmp_path)
    assert json.loads(ask(f"{server.url}api/folder").body)["images"] == [name]
    shown = cv2.imdecode(np.frombuffer(ask(f"{server.url}api/images/0/pixels").body, np.uint8), -1)
    assert shown.shape[:2] == (300, 100)
    ask(f"{server.url}api/images/0/labels", "PUT", EDIT)
    (image,) = json.loads(loop.store.path.read_text())["images"]
    assert (image["file_name"], image["width"], image["height"]) == (name, 100, 300)


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 0), (signal.SIGKILL, -9)])
def test_a_stopped_command_loses_nothing_and_frees_the_folder(folder, stop, code):
    (folder / "model.dotboost").write_text("an earlier model")
    with started(f"label {folder} --no-browser", stdout=subprocess.PIPE, text=True) as process:
        url = process.stdout.readline().strip()
        assert json.loads(ask(f"{url}api/folder").body)["modelPath"].endswith("model-2.dotboost")
        assert ask(f"{url}api/images/1/labels", "PUT", EDIT).status == 200
        process.send_signal(stop)
        assert process.wait(30) == code
    with open_store(folder) as store:
        assert Dataset.load(store.path)[0].xyxy.tolist() == PLACES[:1]


def test_a_port_in_use_is_named(serve, folder, tmp_path):
    port = urlsplit(serve(folder)[0].url).port
    write_patches(tmp_path / "other/a.png")
    result = CliRunner().invoke(main, ["label", str(tmp_path / "other"), "--port", port])
    assert result.exit_code == 1 and f"port {port}" in result.output


def test_without_the_extra_the_command_says_what_to_install(folder, monkeypatch):
    monkeypatch.setattr("dotboost.cli.label.find_spec", lambda _: None)
    result = CliRunner().invoke(main, ["label", str(folder)])
    assert result.exit_code == 1 and "dotboost[label]" in result.output

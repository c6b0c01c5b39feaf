"""Each stated limit, tried in a process whose memory and processor time are capped."""

import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
START = """
import os, resource, sys, numpy as np, dotboost
dotboost.set_num_threads(1)
detector, matcher, prior = (
    dotboost.load(f"{sys.argv[1]}/{kind}-1.dotboost") for kind in ("detector", "matcher", "prior")
)
scene = f"{sys.argv[1]}/scene.png"
taken = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (taken + (int(sys.argv[2]) << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
"""


def capped(code, megabytes, folder):
    saved = Path(__file__).parent / "saved"
    command = [sys.executable, "-c", START + code, saved, str(megabytes)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def png_header(side):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    parts = [b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0), b"IDAT\0", b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    (folder / "huge.png").write_bytes(png_header(40_000))
    with (folder / "huge.json").open("wb") as file:
        file.truncate(1 << 31)
    (folder / "deep.json").write_text('{"images": [], "annotations": ' + "[" * 1_000_000)
    (folder / "deep.xml").write_text(
        f"<annotation>{'<a>' * 200_000}{'</a>' * 200_000}</annotation>"
    )
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    (folder / "entities.xml").write_text(
        f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><annotation>&e12;</annotation>'
    )
    return folder


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("detector.detect('huge.png')", "limit of 1,073,741,824 pixels"),
        ("matcher.match(np.broadcast_to(0.0, (40_000, 40_000)))", "limit of 1,073,741,824 pixels"),
        ("detector.detect(np.zeros((3000, 3000), 'u1'), min_size=1)", "would enlarge the image"),
        ("matcher.add(np.zeros((9000, 9), 'u1'))", "at most 8192 pixels"),
        ("prior.propose(scene, 10**9)", "n must be a whole number"),
        ("prior.search(scene, print, 10**9)", "budget must be a whole number"),
        ("dotboost.Dataset.load('huge.json')", "over the limit of 1024 MB"),
        ("dotboost.Dataset.load('deep.json')", "deep.json"),
        ("dotboost.Dataset.load('deep.xml')", "deep.xml"),
        ("dotboost.Dataset.load('entities.xml')", "entities.xml"),
    ],
)
def test_input_past_a_limit_is_refused_in_little_memory(folder, code, cause):
    last = capped(code, 200, folder).stderr.splitlines()[-1]
    assert last.startswith("dotboost.DotboostError"), last
    assert cause in last


def test_a_matcher_holds_at_most_10_000_templates(folder):
    # With one view each, they load quickly.
    code = """
record = matcher._native.record()
views = record["templates"][0]["views"]
for name, rows in [("cells", views["counts"][0, 2]), ("counts", 1), ("poses", 1)]:
    views[name] = views[name][:rows]
record["templates"] *= 10_001
dotboost._core.Matcher(record)
"""
    assert "at most 10000" in capped(code, 8000, folder).stderr


@pytest.mark.parametrize(
    "code",
    ["detector.detect(image)", "matcher.match(image)", "prior.propose(image[:4000, :4000], 1)"],
)
def test_250_megapixels_are_searched(folder, code):
    image = """
image = np.full((15_812, 15_812), 128, np.uint8)
image[-240:, -320:] = __import__("cv2").imread(scene, 0)
"""
    result = capped(f"{image}print(len({code}))", 1500, folder)
    assert result.stdout.strip() == ("1" if "prior" in code else "2"), result.stderr


SHORT_OF_MEMORY = """
dotboost.set_num_threads({threads})
image = np.tile(__import__("cv2").imread(scene), (8, 8, 1))
deep, outcomes = image[..., 0].astype("u2") * 16, set()
for megabytes in [0, 2, 5, 10, 15, 20, 30, 40, 50, 65, 80, 100, 130, 500]:
    if not (child := os.fork()):
        limit = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (limit + (megabytes << 20),) * 2)
        try:
            {code}
        except MemoryError:
            os._exit(1)
        os._exit(0)
    outcomes.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    if 0 in outcomes:
        break
print(sorted(outcomes))
"""


@pytest.mark.parametrize(
    ("code", "threads"),
    [
        ("detector.detect(image)", 1),
        ("detector.detect(deep)", 2),
        ("matcher.match(image)", 1),
        ("prior.propose(image, 1_000_000)", 1),
        ("dotboost.load(f'{sys.argv[1]}/detector-1.dotboost')", 1),
    ],
)
def test_running_out_of_memory_is_an_exception(folder, code, threads):
    result = capped(SHORT_OF_MEMORY.format(code=code, threads=threads), 2000, folder)
    assert (result.stdout.strip(), result.stderr) == ("[0, 1]", "")


def test_training_that_runs_out_of_memory_raises(folder):
    setup = """
import dotboost.detector.train.pipeline
frame = np.tile(__import__("cv2").imread(scene), (4, 4, 1))
data = dotboost.Dataset.from_arrays([frame], [[[72, 39, 140, 107]]])
recipe = dotboost.Recipe(effort=0.01, rounds=(4,), copies=2)
"""
    code = setup + SHORT_OF_MEMORY.format(code="dotboost.Detector.train(data, recipe)", threads=1)
    assert capped(code, 2000, folder).stdout.strip() == "[0, 1]"

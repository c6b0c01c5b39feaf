"""The installed C library: its files, its results beside Python's, and its guards."""

import json
import re
from dataclasses import fields
from importlib import metadata

import cv2
import dotboost
import numpy as np
import pytest
from native.programs import HERE, ROOT, STRICT, require, run

FORMATS = {"grey": 1, "bgr": 2, "rgb": 3, "bgra": 4, "rgba": 5}
SAMPLES = {"uint8": 0, "uint16": 1, "int16": 2, "float32": 3}
MODELS = [
    *(("saved", f"{kind}-1") for kind in ("detector", "matcher", "prior")),
    *(("fresh", name) for name in ("detector", "classes", "oriented", "matcher", "parts", "prior")),
]


@pytest.fixture(scope="module")
def report(install, tmp_path_factory):
    """The C library's result for an array, whose rows it is given with padding, as columns."""
    folder = tmp_path_factory.mktemp("report")
    program = install.compile(folder / "report", HERE / "report.c")

    def call(model, image, layout="bgr", **options):
        rows = np.pad(image.reshape(len(image), -1), [(0, 0), (0, 7)], constant_values=99)
        rows.tofile(folder / "pixels")
        options |= {"width": image.shape[1], "height": len(image), "stride": rows.strides[0]}
        options |= {"format": FORMATS[layout], "sample": SAMPLES[image.dtype.name]}
        words = [f"{name}={','.join(map(str, np.ravel(value)))}" for name, value in options.items()]
        objects = list(map(json.loads, run(program, model, folder / "pixels", *words).splitlines()))
        return {name: [one[name] for one in objects] for name in objects[0]}

    return call


def search(path, image, **options):
    model = dotboost.load(path)
    method = {"Detector": "detect", "Matcher": "match", "ContextPrior": "propose"}
    return getattr(model, method[type(model).__name__])(image, **options)


def assert_equal(columns, found):
    """C has every array that Python has, with the same bits."""
    if isinstance(found, np.ndarray):
        arrays = {"xyxy": found}
    else:
        assert columns["name"] == found.names
        arrays = {field.name: getattr(found, field.name) for field in fields(found)}
    for name, array in arrays.items():
        if isinstance(array, np.ndarray):
            np.testing.assert_array_equal(np.reshape(columns[name], array.shape), array, name)


@pytest.mark.parametrize(("folder", "name"), MODELS)
def test_results_equal_pythons_in_every_pixel_format(folder, name, report, request):
    folder = request.getfixturevalue(folder)
    model, bgr = folder / f"{name}.dotboost", cv2.imread(folder / "scene.png")
    alpha = np.random.default_rng(0).integers(256, size=bgr.shape[:2], dtype=np.uint8)
    rgb, grey = bgr[..., ::-1], cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    layouts = {"bgr": bgr, "rgb": rgb}
    layouts |= {f"{layout}a": np.dstack([image, alpha]) for layout, image in layouts.items()}
    for layout, image in layouts.items():
        assert_equal(report(model, image, layout), search(model, bgr))
    assert_equal(report(model, grey, "grey"), search(model, grey))
    for deep in (bgr.astype(np.uint16) * 16, bgr.astype(np.int16) - 900, bgr / np.float32(255)):
        assert_equal(report(model, deep), search(model, deep))
    deep = bgr.astype(np.uint16) * 12 + 100
    expected = search(model, deep, value_range=(50, 4095))
    assert_equal(report(model, deep, black=50, white=4095), expected)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("detector", {"threshold": 0}),
        ("detector", {"threshold": 0, "min_size": 70}),
        ("detector", {"threshold": 0, "max_size": 56}),
        ("detector", {"threshold": 0, "region": (100.5, 10, 300, 200)}),
        ("parts", {"threshold": 0}),
        ("parts", {"max_matches": 1}),
        ("parts", {"region": (140, 180, 180, 220)}),
        ("parts", {"angles": (20, 30)}),
        ("parts", {"scales": (0.9, 1.0)}),
        ("prior", {"n": 7, "seed": 3}),
    ],
)
def test_options_mean_what_they_do_in_python(name, options, fresh, report):
    model, scene = fresh / f"{name}.dotboost", cv2.imread(fresh / "scene.png")
    columns = report(model, scene, **options)
    assert_equal(columns, search(model, scene, **options))
    assert columns != report(model, scene)


def test_a_mask_narrows_a_match(fresh, report, tmp_path):
    scene, mask = cv2.imread(fresh / "scene.png"), np.zeros((240, 320), np.uint8)
    mask[180:220, 140:180] = 7
    mask.tofile(tmp_path / "mask")
    parts = fresh / "parts.dotboost"
    assert_equal(report(parts, scene, mask=tmp_path / "mask"), search(parts, scene, region=mask))


def test_a_prior_narrows_a_detectors_search(saved, report):
    detector, prior = saved / "detector-1.dotboost", saved / "prior-1.dotboost"
    scene = cv2.imread(saved / "scene.png")
    columns = report(detector, scene, threshold=0, prior=prior)
    assert_equal(columns, search(detector, scene, threshold=0, prior=dotboost.load(prior)))
    assert columns != report(detector, scene, threshold=0)


def test_classes_and_a_calibration(fresh, report):
    parts, plane, scene = fresh / "parts.dotboost", fresh / "plane.dotboost", fresh / "scene.png"
    scene = cv2.imread(scene)
    assert_equal(report(parts, scene, class_id=1), search(parts, scene, classes="arrow"))
    expected = search(parts, scene, calibration=dotboost.load(plane))
    assert len(expected.world_center) == 2
    assert_equal(report(parts, scene, calibration=plane), expected)


def test_misuse_is_refused_with_no_memory_error_or_leak(install, saved, fresh, tmp_path):
    require("valgrind")
    program = install.compile(tmp_path / "misuse", HERE / "misuse.c", ROOT / "examples/c/ppm.c")
    models = [saved / f"{kind}-1.dotboost" for kind in ("detector", "matcher", "prior")]
    valgrind = ["valgrind", "--quiet", "--error-exitcode=9", "--leak-check=full"]
    version, _ = run(
        *valgrind, program, *models, fresh / "plane.dotboost", saved / "scene.ppm"
    ).split()
    assert [version] == install.pkg_config("--modversion") == [metadata.version("dotboost")]


def test_the_header_is_current():
    assert "1 passed" in run("cargo", "test", "--package", "dotboost-c", "--test", "header")


@pytest.mark.parametrize(("language", "standard"), [("c", "c99"), ("c++", "c++11")])
def test_the_header_stands_alone(install, language, standard):
    header = install.prefix / "include/dotboost.h"
    run("cc", "-x", language, f"-std={standard}", *STRICT, "-fsyntax-only", header)


def test_the_shared_library_is_small_and_needs_only_the_c_runtime(install):
    library = install.prefix / "lib/libdotboost.so"
    assert library.stat().st_size < 2_000_000
    needed = re.findall(r"NEEDED.*\[(?:lib)?([a-z_+]+)", run("readelf", "--dynamic", library))
    assert "c" in needed
    assert set(needed) <= {"c", "m", "dl", "pthread", "ld"}
    header = (install.prefix / "include/dotboost.h").read_text()
    exported = run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    assert set(exported) == set(re.findall(r"\b(dotboost_\w+)\(", header))

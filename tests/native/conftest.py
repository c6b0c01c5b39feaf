"""One build of the C library, installed, and the models and programs that its tests share."""

import os
import shutil
from dataclasses import replace

import cv2
import dotboost
import numpy as np
import pytest
from drawn import QUICK, frames, paste, sprite
from native.programs import ROOT, SAVED, Install, run

# These tests take minutes of compiling, so only .ci/native runs them.
collect_ignore_glob = [] if os.environ.get("DOTBOOST_TEST_NATIVE") else ["test_*.py"]


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """It is moved after the install, to a path with a space, as an unpacked archive might be."""
    folder = tmp_path_factory.mktemp("library")
    run("cmake", "-S", ROOT / "rust/c", "-B", folder / "build", "-DCMAKE_INSTALL_LIBDIR=lib")
    run("cmake", "--build", folder / "build")
    run("cmake", "--install", folder / "build", "--prefix", folder / "first")
    shutil.rmtree(folder / "build")
    return Install((folder / "first").rename(folder / "moved here"))


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """A folder with the models of the first format, and their scene as PNG and PPM."""
    folder = shutil.copytree(SAVED, tmp_path_factory.mktemp("models") / "saved")
    cv2.imwrite(folder / "scene.ppm", cv2.imread(folder / "scene.png"))
    return folder


@pytest.fixture(scope="session")
def fresh(tmp_path_factory, detector, two_classes, badge_matcher, prior):
    """The same with models of today's format."""
    folder = tmp_path_factory.mktemp("fresh")
    scene = frames(1, seed=5, kinds=("badge", "left"))[0].image().copy()
    paste(scene, "plate", (160, 200), (60, 60), angle=25)
    for suffix in ("png", "ppm"):
        cv2.imwrite(folder / f"scene.{suffix}", scene)
    parts = dotboost.Matcher()
    for name, kind in [("plaque à trous", "plate"), ("arrow", "left")]:
        picture = cv2.resize(sprite(kind), (60, 60), interpolation=cv2.INTER_AREA)
        parts.add(picture, name, angles=(-40, 40), scales=(0.8, 1.4))
    models = {"detector": detector, "classes": two_classes, "matcher": badge_matcher}
    recipe = replace(QUICK, oriented=True)
    oriented = dotboost.Detector.train(frames(6, seed=0, aspects=(1.3, 1.5), angle=30), recipe)
    # A slight slant, so that the parts are still found.
    frame = np.array([(0, 0), (320, 0), (320, 240), (0, 240)])
    plane = dotboost.Calibration.from_points(frame, frame / 4 + np.eye(4, 2), (320, 240))
    models |= {"parts": parts, "prior": prior, "oriented": oriented, "plane": plane}
    for name, model in models.items():
        model.save(folder / f"{name}.dotboost")
    return folder

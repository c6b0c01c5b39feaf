"""Each example builds as its comment says, and prints what Python finds."""

import os
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from native.programs import ROOT, assert_prints_pythons_results, require, run

ARM = "aarch64-unknown-linux-gnu"
CARGO_EXAMPLE = ["cargo", "run", "--quiet", "--features", "train", "--example", "detect", "--"]


@pytest.fixture
def check(saved, fresh):
    """Runs a command on detectors and matchers of both formats, and on files that are wrong."""

    def run_all(*command, tolerance=0.0, **variables):
        for model in (
            *(saved / f"{kind}-1.dotboost" for kind in ("detector", "matcher")),
            *(fresh / f"{name}.dotboost" for name in ("classes", "parts")),
        ):
            scene = model.with_name("scene.ppm")
            assert_prints_pythons_results(command, model, scene, tolerance, **variables)
        for files, message in [
            ((scene, scene), "not a dotboost model"),
            ((model, model), "cannot read"),
            ((saved / "prior-1.dotboost", scene), "got a prior"),
        ]:
            assert message in run(*command, *files, status=1, **variables)

    return run_all


@pytest.fixture
def deep_scene(saved, tmp_path):
    """Twelve bits of grey, with a comment in the header."""
    grey = cv2.imread(saved / "scene.png", cv2.IMREAD_GRAYSCALE).astype(np.uint16) * 16 + 3
    header = f"P5\n# 7 by 9\n{grey.shape[1]} {grey.shape[0]}\n65535\n"
    (tmp_path / "deep.pgm").write_bytes(header.encode() + grey.astype(">u2").tobytes())
    return saved / "matcher-1.dotboost", tmp_path / "deep.pgm"


def test_rust(check, deep_scene):
    check(*CARGO_EXAMPLE)
    assert_prints_pythons_results(CARGO_EXAMPLE, *deep_scene)


def test_c_from_the_checkout(check, deep_scene, tmp_path):
    run("cmake", "-S", "examples/c", "-B", tmp_path)
    run("cmake", "--build", tmp_path)
    check(tmp_path / "detect")
    assert_prints_pythons_results([tmp_path / "detect"], *deep_scene)


@pytest.mark.parametrize("target", ["dotboost", "static"])
def test_c_with_find_package(target, install, check, tmp_path):
    source = shutil.copytree(ROOT / "examples/c", tmp_path / "source")
    script = source / "CMakeLists.txt"
    script.write_text(script.read_text().replace("dotboost::dotboost", f"dotboost::{target}"))
    program = install.cmake(source, tmp_path / "build")
    assert ("libdotboost" in run("readelf", "--dynamic", program)) == (target != "static")
    check(program)


def test_cpp_with_opencv(install, check, deep_scene, tmp_path):
    probe = ["c++", "-x", "c++", "-E", "-I/usr/include/opencv4", "-"]
    include = b"#include <opencv2/imgcodecs.hpp>"
    if subprocess.run(probe, input=include, capture_output=True).returncode:
        pytest.skip("OpenCV's headers are not installed")
    program = install.cmake(ROOT / "examples/cpp", tmp_path)
    check(program)
    assert_prints_pythons_results([program], *deep_scene)


def test_csharp(install, check, tmp_path):
    require("mcs", "mono")
    run("mcs", "-warnaserror", f"-out:{tmp_path}/detect.exe", *ROOT.glob("examples/csharp/*.cs"))
    shutil.copy(install.prefix / "lib/libdotboost.so", tmp_path)
    check("mono", tmp_path / "detect.exe")


def test_c_on_arm(check, tmp_path, monkeypatch):
    require("aarch64-linux-gnu-gcc", "qemu-aarch64")
    if toolchain := os.environ.get("DOTBOOST_ARM_RUST"):
        monkeypatch.setenv("PATH", f"{toolchain}/bin", prepend=os.pathsep)
    if not os.path.isdir(run("rustc", "--print", "target-libdir", "--target", ARM).strip()):
        pytest.skip(f"Rust's standard library for {ARM} is not installed")
    cross = [f"-DDOTBOOST_RUST_TARGET={ARM}", "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc"]
    cross.append(f"-DDOTBOOST_CARGO_DIR={ROOT}/target/arm")
    run("cmake", "-S", "examples/c", "-B", tmp_path, *cross)
    run("cmake", "--build", tmp_path)
    # Its vectors add in another order, which moves the last digit.
    check("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", tmp_path / "detect", tolerance=0.02)

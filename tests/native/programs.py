"""Building and running programs that use the library."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import dotboost
import numpy as np
import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
SAVED = ROOT / "tests/saved"
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Werror"]


def run(*command, cwd=ROOT, status=0, **variables):
    """What a command prints; or its message, if it is expected to fail."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"{missing[0]} is not installed")


@dataclass
class Install:
    prefix: Path

    def pkg_config(self, *options):
        folder = self.prefix / "lib/pkgconfig"
        return shlex.split(run("pkg-config", *options, "dotboost", PKG_CONFIG_PATH=folder))

    def compile(self, program, *sources):
        """A C99 program, linked to the shared library with pkg-config's flags."""
        flags = [*self.pkg_config("--cflags", "--libs"), f"-Wl,-rpath,{self.prefix / 'lib'}"]
        run("cc", "-std=c99", "-g", *STRICT, *sources, *flags, "-pthread", "-lm", "-o", program)
        return program

    def cmake(self, source, build):
        """A CMake project's `detect` program, which finds the library with `find_package`."""
        run("cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        assert str(self.prefix) in (build / "CMakeCache.txt").read_text()
        run("cmake", "--build", build)
        return build / "detect"


def assert_prints_pythons_results(command, model, image, tolerance=0.0, **variables):
    """An example's lines, `x0 y0 x1 y1 confidence name`, are Python's results rounded."""
    lines = [line.split(" ", 5) for line in run(*command, model, image, **variables).splitlines()]
    loaded = dotboost.load(model)
    found = loaded.match(image) if isinstance(loaded, dotboost.Matcher) else loaded.detect(image)
    assert len(found) > 0
    assert [line[5] for line in lines] == found.names
    numbers = np.array([line[:5] for line in lines], float)
    np.testing.assert_allclose(numbers[:, :4], found.xyxy, rtol=0, atol=0.0051 + tolerance)
    np.testing.assert_allclose(numbers[:, 4], found.confidence, rtol=0, atol=6e-5 + tolerance / 10)

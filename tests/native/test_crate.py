"""The Rust crate, as a project outside the checkout gets it."""

import shutil

import pytest
from native.programs import ROOT, assert_prints_pythons_results, run

# Kept between runs, and shared by these tests, so that the dependencies compile once.
TARGET = ROOT / "target/outside"


def test_the_package_passes_its_doc_tests_alone(tmp_path):
    options = ["--allow-dirty", "--no-verify", "--target-dir", tmp_path]
    run("cargo", "package", "--package", "dotboost", *options)
    (archive,) = tmp_path.glob("package/*.crate")
    assert archive.stat().st_size < 500_000
    run("tar", "-xf", archive, cwd=tmp_path)
    tested = run("cargo", "test", "--doc", cwd=tmp_path / archive.stem, CARGO_TARGET_DIR=TARGET)
    assert "README.md" in tested


def test_a_project_can_depend_on_it_by_git_url(saved, tmp_path):
    # A repository of the files as they are now, whether or not they are committed.
    repository, project = tmp_path / "dotboost", tmp_path / "project"
    for folder in ("rust", "benches"):
        shutil.copytree(ROOT / folder, repository / folder, ignore=shutil.ignore_patterns("cache"))
    shutil.copy(ROOT / "Cargo.toml", repository)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--message", "All"]):
        run("git", *command, cwd=repository)

    run("cargo", "new", project, cwd=tmp_path)
    run("cargo", "add", "dotboost", "--git", repository.as_uri(), cwd=project)
    run("cargo", "add", "zune-ppm@0.5", cwd=project)
    shutil.copy(ROOT / "rust/core/examples/detect.rs", project / "src/main.rs")
    run("cargo", "build", cwd=project, CARGO_TARGET_DIR=TARGET)
    for kind in ("detector", "matcher"):
        model = saved / f"{kind}-1.dotboost"
        assert_prints_pythons_results([TARGET / "debug/project"], model, saved / "scene.ppm")


@pytest.mark.parametrize("folder", ["saved", "fresh"])
def test_models_survive_odd_input(folder, request):
    command = ["cargo", "test", "--features", "train", "--test", "odd_input", "--", "--ignored"]
    assert "2 passed" in run(*command, DOTBOOST_TEST_MODELS=request.getfixturevalue(folder))

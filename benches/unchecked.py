"""What each use of `unsafe` buys: its kernel's time beside that of the safe way."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from dotboost import _core
from publishing import table

ROOT = Path(__file__).parents[1]
SCAN, EDGES, FOREST = "scan, per 32-cell template", "find edges, Wide", "descend a tree"
# In parentheses, which may hold one more level of them.
ARGUMENTS = r"\((?:[^()]|\([^()]*\))*\)"
CHECKED = rf"get_unchecked({ARGUMENTS})", r"get\1.unwrap()"
# Each file's benchmark, and the replacement that makes its code safe.
KERNELS = {
    "dot/template.rs": (SCAN, *CHECKED),
    "image/sampler.rs": (EDGES, *CHECKED),
    "prior/gather.rs": (FOREST, r'cfg\(target_arch = "x86_64"\)', "cfg(any())"),
}


def microseconds(copy):
    """Each benchmark's time, by its name and its SIMD level."""
    names = f"^({SCAN}|{EDGES}|{FOREST})/"
    command = ["cargo", "bench", "--quiet", "--bench", "kernels", "--", names]
    subprocess.run(command, cwd=copy / "benches", stdout=subprocess.DEVNULL, check=True)
    return {
        file.parts[-4:-2]: json.loads(file.read_text())["median"]["point_estimate"] / 1000
        for file in copy.glob("target/criterion/*/*/new/estimates.json")
    }


def safe_sources():
    """Each kernel's file, with its replacement made."""
    for name, (_, pattern, replacement) in KERNELS.items():
        file = Path("rust/core/src", name)
        text, count = re.subn(pattern, replacement, (ROOT / file).read_text("utf-8"))
        assert count, f"{name} no longer holds {pattern}"
        yield file, text


def main():
    changed = dict(safe_sources())
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        for folder in ("rust", "benches/kernels"):
            shutil.copytree(ROOT / folder, copy / folder)
        for file in ("Cargo.toml", "Cargo.lock", "benches/Cargo.toml"):
            shutil.copy(ROOT / file, copy / file)
        fast = microseconds(copy)
        for file, text in changed.items():
            (copy / file).write_text(text, "utf-8")
        safe = microseconds(copy)
    keys = {file: (name, _core.simd_level()) for file, (name, *_) in KERNELS.items()}
    rows = [
        [file, key[0], f"{fast[key]:.1f}", f"{safe[key] / fast[key]:.2f}x"]
        for file, key in keys.items()
    ]
    table("unchecked", ["File", "Benchmark", "µs", "In safe code"], rows)
    rows = [
        [level, f"{us:.1f}", f"{fast[FOREST, 'scalar'] / us:.2f}x"]
        for (name, level), us in sorted(fast.items())
        if name == FOREST
    ]
    table("traversal", ["Traversal", "µs", "Gain"], rows)


if __name__ == "__main__":
    main()

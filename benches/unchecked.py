"""What each `unsafe` block buys: its kernel's time beside that of a copy with bounds checks."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from dotboost import _core
from publishing import table

ROOT = Path(__file__).parents[1]
UNCHECKED = re.compile(r"unsafe (.*)get_unchecked\(([^()]*)\)")
KERNELS = {
    "template.rs": "scan, per 32-cell template",
    "matrix.rs": "network, forwards",
}


def microseconds(benches):
    level = _core.simd_level()
    command = ["cargo", "bench", "--quiet", "--bench", "kernels", "--"]
    wanted = f"^({'|'.join(KERNELS.values())})/{level}"
    subprocess.run([*command, wanted], cwd=benches, stdout=subprocess.DEVNULL, check=True)
    files = (
        benches.parent / "target/criterion" / name / level / "new/estimates.json"
        for name in KERNELS.values()
    )
    return [json.loads(file.read_text())["median"]["point_estimate"] / 1000 for file in files]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        for folder in ("rust", "benches/kernels"):
            shutil.copytree(ROOT / folder, copy / folder)
        for file in ("Cargo.toml", "Cargo.lock", "benches/Cargo.toml"):
            shutil.copy(ROOT / file, copy / file)
        unchecked = microseconds(copy / "benches")
        for file in (copy / "rust/core/src" / name for name in KERNELS):
            file.write_text(UNCHECKED.sub(r"\1get(\2).unwrap()", file.read_text()))
        times = zip(KERNELS.items(), unchecked, microseconds(copy / "benches"), strict=True)
    rows = [[*names, f"{us:.1f}", f"{slow / us:.2f}x"] for names, us, slow in times]
    table("unchecked", ["File", "Benchmark", "µs", "With checks"], rows)

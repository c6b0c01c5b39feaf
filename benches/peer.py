"""Running a script of peers/ in the environment that it declares."""

import json
import subprocess
import tempfile
from pathlib import Path


def run_peer(name, *arguments):
    script = Path(__file__).parent / "peers" / f"{name}_peer.py"
    command = ["uv", "run", "--quiet", "--script", script, *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def run_job(name, job):
    """Run a peer that takes its job from a JSON file."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "job.json").write_text(json.dumps(job))
        return run_peer(name, Path(scratch, "job.json"))

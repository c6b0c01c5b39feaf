"""Running a script of peers/ in the environment that it declares."""

import json
import subprocess
from pathlib import Path


def run_peer(name, *arguments):
    script = Path(__file__).parent / "peers" / f"{name}_peer.py"
    command = ["uv", "run", "--quiet", "--script", script, *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

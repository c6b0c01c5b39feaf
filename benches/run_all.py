"""Every benchmark in turn. With `--write`, this regenerates the docs' tables and plots."""

import subprocess
import sys
from pathlib import Path

NAMES = [
    *(
        "suite",
        "wide",
        "accuracy",
        "stages",
        "slow_frames",
        "limits",
        "scaling",
        "batch",
        "unchecked",
    ),
    *("partial_labels", "labelling", "labelling_speed", "loading", "faults"),
    *("paper_masks", "paper_table", "paper_steps"),
    *("matcher_accuracy", "matcher_speed", "matcher_limits", "matcher_masks"),
    *("matcher_views", "matcher_tilt", "prior_recall", "hog"),
    *("calibrated", "native"),
]

if __name__ == "__main__":
    for name in NAMES:
        print(f"{name}.py", flush=True)
        subprocess.run(
            [sys.executable, Path(__file__).with_name(f"{name}.py"), *sys.argv[1:]], check=True
        )

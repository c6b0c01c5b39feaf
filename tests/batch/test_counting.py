import runpy
from pathlib import Path

import cv2
import dotboost

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_example_counts_a_conveyor_exactly(tmp_path):
    truth = runpy.run_path(f"{EXAMPLES}/conveyor.py")["generate"](tmp_path, seed=1)
    count_crossings = runpy.run_path(f"{EXAMPLES}/count_crossings.py")["count_crossings"]
    matcher = dotboost.Matcher()
    for picture in sorted(tmp_path.glob("parts/*")):
        matcher.add(picture)
    last = tmp_path / "last.png"
    assert count_crossings(matcher, tmp_path / "conveyor.mp4", (240, 0), (240, 240), last) == truth
    assert min(truth.values()) > 5
    assert cv2.imread(str(last))[120, 240].tolist() == [0, 255, 255]

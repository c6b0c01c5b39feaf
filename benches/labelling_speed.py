"""How long a user of `dotboost label` waits, on one thread and without the browser's own time."""

import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen

import cv2
import numpy as np
from dotboost.data.sample import Label
from dotboost.labelling.loop import FEWEST_BOXES, Loop
from labelling import SETS, unlabelled_copy
from publishing import table
from sets import load, one_thread, seconds

IMAGES = 10_000


def first_suggestions(name):
    """Seconds from the third box to the suggestions in its image."""
    data = load(name, "train")[:10]
    with unlabelled_copy(data) as store:
        index, lacking = -1, FEWEST_BOXES
        while lacking:
            index += 1
            labels = [Label(box, 0) for box in data[index].xyxy[:lacking]]
            store.edit(index, labels, np.empty((0, 4), np.float32), finished=False)
            lacking -= len(labels)
        loop = Loop(store)
        return seconds(loop.retrain) + seconds(lambda: loop.suggestions(index))


def opening():
    """Seconds from the command to the list of a large folder, and its first image."""
    content = cv2.imencode(".jpg", np.zeros((480, 640, 3), np.uint8))[1].tobytes()
    with tempfile.TemporaryDirectory() as folder:
        for number in range(IMAGES):
            Path(folder, f"{number}.jpg").write_bytes(content)
        command = [sys.executable, "-m", "dotboost", "label", folder, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:

            def fetch():
                url = server.stdout.readline().strip()
                for path in "", "api/folder", "api/images/0/pixels":
                    with urlopen(url + path) as answer:
                        answer.read()

            try:
                return seconds(fetch)
            finally:
                server.terminate()


if __name__ == "__main__":
    one_thread()
    rows = [[f"First suggestions on {name}", f"{first_suggestions(name):.1f}"] for name in SETS]
    rows.append([f"Opening {IMAGES:,} images", f"{opening():.1f}"])
    table("labelling-speed", ["Wait", "Seconds"], rows)

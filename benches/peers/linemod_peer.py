# /// script
# requires-python = ">=3.10"
# dependencies = ["numpy", "opencv-contrib-python-headless<5"]
# ///
"""Run OpenCV's linemod on one thread, and print its matches and time as JSON.

`uv run --script linemod_peer.py JOB.json`. The job lists `templates` (file, class), `scenes`,
`angles` in degrees and a `threshold` in percent.
"""

import json
import sys
import time
from pathlib import Path

import cv2
import numpy as np


def padded(image):
    """linemod needs sides that divide by 32."""
    down, across = (-side % 32 for side in image.shape[:2])
    return cv2.copyMakeBorder(image, 0, down, 0, across, cv2.BORDER_REPLICATE)


def main(job):
    cv2.setNumThreads(1)
    detector = cv2.linemod.Detector([cv2.linemod.ColorGradient_create(10, 63, 55)], [4, 8])
    frames = {}
    for file, name in job["templates"]:
        image = cv2.imread(file)
        for angle in job["angles"]:
            turn = cv2.getRotationMatrix2D(np.divide(image.shape[1::-1], 2), angle, 1)
            turned = cv2.warpAffine(
                image, turn, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
            )
            number, (x, y, _, _) = detector.addTemplate([turned], name, None)
            frames[name, number] = np.array([-x, -y, image.shape[1] - x, image.shape[0] - y])
    found, times = [], []
    for file in job["scenes"]:
        image = padded(cv2.imread(file))
        start = time.process_time()
        matches, _ = detector.match([image], job["threshold"])
        times.append(time.process_time() - start)
        rows = [
            [
                m.class_id,
                m.similarity,
                (frames[m.class_id, m.template_id] + (m.x, m.y) * 2).tolist(),
            ]
            for m in matches[:3000]
        ]
        found.append(rows)
    json.dump({"found": found, "ms": 1000 * float(np.median(times))}, sys.stdout)


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))

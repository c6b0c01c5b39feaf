"""Handing pictures to OpenCV's linemod, which runs in an environment of its own."""

import tempfile

import cv2
from peer import run_job


def linemod(templates, scenes, angles, threshold):
    """`templates` are pairs of picture and class. Gives each scene's matches, and the median ms."""
    with tempfile.TemporaryDirectory() as scratch:

        def saved(name, image):
            cv2.imwrite(f"{scratch}/{name}.bmp", image)
            return f"{scratch}/{name}.bmp"

        job = {
            "templates": [
                (saved(f"t{i}", image), name) for i, (image, name) in enumerate(templates)
            ],
            "scenes": [saved(f"s{i}", image) for i, image in enumerate(scenes)],
            "angles": list(angles),
            "threshold": threshold,
        }
        result = run_job("linemod", job)
    return result["found"], result["ms"]

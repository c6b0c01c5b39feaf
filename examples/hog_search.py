# /// script
# requires-python = ">=3.11"
# dependencies = ["dotboost", "opencv-python-headless<5"]
#
# [tool.uv.sources]
# dotboost = { path = ".." }
# ///
"""Put OpenCV's HOG people detector behind a context prior. OpenCV 5 no longer has it.

dotboost train PEOPLE_LABELS --prior
uv run --script examples/hog_search.py prior.dotboost street.jpg
"""

import sys

import cv2
import dotboost
import numpy as np

HOG = cv2.HOGDescriptor()
SVM = cv2.HOGDescriptor_getDefaultPeopleDetector().ravel()
# The detector's window is 64 x 128, and a person fills 96 of its rows. This grid starts at people
# who are 48 pixels tall, with a stride of 4 in the detector's own pixels.
GRID = dotboost.Grid(window=(0.41 * 48, 48), stride=2, scale_step=1.05)


def hog_scores(image, boxes):
    """The detector's score for each person-shaped box."""
    scores = []
    for x0, y0, x1, y1 in boxes:
        zoom = 96 / (y1 - y0)
        shift = np.array([32, 64]) - zoom * np.array([x0 + x1 - 1, y0 + y1 - 1]) / 2 - 0.5
        matrix = np.column_stack([zoom * np.eye(2), shift])
        window = cv2.warpAffine(image, matrix, (64, 128), borderMode=cv2.BORDER_REPLICATE)
        scores.append(HOG.compute(window) @ SVM[:-1] + SVM[-1])
    return scores


if __name__ == "__main__":
    prior = dotboost.load(sys.argv[1])
    found = prior.search(sys.argv[2], hog_scores, budget=400, grid=GRID)
    print(found[found.confidence > 0])

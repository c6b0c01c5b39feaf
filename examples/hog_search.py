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
HOG.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
# The detector's window is 64 x 128, and a person fills 96 of its rows. This grid starts at people
# who are 48 pixels tall, with a stride of 4 in the detector's own pixels.
GRID = dotboost.Grid(window=(0.41 * 48, 48), stride=2, scale_step=1.05)


def hog_scores(image, boxes):
    """The detector's score for each person-shaped box."""
    # Each window gets a pixel of context all round, and one call scores them all.
    tiles = np.empty((len(boxes), 130, 66, 3), np.uint8)
    for tile, (x0, y0, x1, y1) in zip(tiles, boxes.tolist(), strict=True):
        zoom = 96 / (y1 - y0)
        x, y = 32.5 - zoom * (x0 + x1 - 1) / 2, 64.5 - zoom * (y0 + y1 - 1) / 2
        matrix = np.array([[zoom, 0, x], [0, zoom, y]])
        cv2.warpAffine(image, matrix, (66, 130), tile, borderMode=cv2.BORDER_REPLICATE)
    corners = [(1, 1 + 130 * index) for index in range(len(boxes))]
    return HOG.detect(tiles.reshape(-1, 66, 3), -np.inf, searchLocations=corners)[1]


if __name__ == "__main__":
    prior = dotboost.load(sys.argv[1])
    found = prior.search(sys.argv[2], hog_scores, budget=350, grid=GRID)
    print(found[found.confidence > 0])

"""Find generated labels that lean away from the camera, and draw them.

python examples/leaning_labels.py PICTURE
"""

import sys

import cv2
import dotboost
import numpy as np

WIDTH, HEIGHT = 170, 110
# The camera's distance, in pixels.
DISTANCE = 6 * WIDTH
# Each label's centre; then in degrees its turn, its lean, and the axis that it leans about.
POSES = [
    ((125, 130), 8, 0, 0),
    ((345, 125), -20, 20, 90),
    ((560, 135), 35, 30, 20),
    ((775, 130), 170, 40, 120),
]


def label():
    picture = np.full((HEIGHT, WIDTH, 3), 235, np.uint8)
    cv2.rectangle(picture, (8, 8), (WIDTH - 9, HEIGHT - 9), (40, 40, 40), 3)
    cv2.circle(picture, (42, 55), 20, (180, 110, 30), -1, cv2.LINE_AA)
    font = cv2.FONT_HERSHEY_SIMPLEX
    return cv2.putText(picture, "B7", (78, 72), font, 1.6, (40, 40, 40), 3, cv2.LINE_AA)


def homography(centre, turn, lean, axis):
    """From a label's pixels to the scene's."""
    turn, lean, axis = np.radians([turn, lean, axis])
    leaning = cv2.Rodrigues(lean * np.array([np.cos(axis), np.sin(axis), 0]))[0]
    plane = leaning @ cv2.Rodrigues(np.array([0, 0, -turn]))[0]
    plane[:, 2] = (0, 0, DISTANCE)
    camera = [[DISTANCE, 0, centre[0]], [0, DISTANCE, centre[1]], [0, 0, 1]]
    return camera @ plane @ [[1, 0, (1 - WIDTH) / 2], [0, 1, (1 - HEIGHT) / 2], [0, 0, 1]]


def scene():
    shades = np.random.default_rng(0).integers(60, 130, (7, 22, 3), np.uint8)
    image = cv2.resize(shades, (900, 260), interpolation=cv2.INTER_CUBIC)
    for pose in POSES:
        matrix = homography(*pose)
        cv2.warpPerspective(label(), matrix, (900, 260), image, borderMode=cv2.BORDER_TRANSPARENT)
    return image


if __name__ == "__main__":
    found = dotboost.Matcher().add(label(), tilt=40).match(scene())
    print(found)
    cv2.imwrite(sys.argv[1], found.draw(scene()))

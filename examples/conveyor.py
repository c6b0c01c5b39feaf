"""Generate a video of parts on a conveyor, and a picture of each kind, to try counting on.

python examples/conveyor.py FOLDER
"""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

WIDTH, HEIGHT, PART = 480, 240, 64
FRAMES_PER_SECOND = 30
# Pixels a frame. The belt stops, and backs up, so that some parts cross the middle three times.
SPEEDS = np.repeat([8, 4, 0, -4, 0, 4, 8], [60, 3, 5, 20, 3, 3, 50])
KINDS = ("nut", "bracket")


def draw_part(image, kind, center, degrees):
    if kind == "nut":
        outlines = [cv2.ellipse2Poly((0, 0), (r, r), 0, 0, 360, s) for r, s in [(24, 60), (11, 20)]]
    else:
        outlines = [np.array([(-20, -20), (20, -20), (20, -6), (-6, -6), (-6, 20), (-20, 20)])]
    turn = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]
    points = [np.rint(16 * (outline @ turn.T + center)).astype(np.int32) for outline in outlines]
    cv2.fillPoly(image, points, (205, 200, 190), cv2.LINE_AA, shift=4)
    return image


def generate(folder, seed=0):
    """Write conveyor.mp4 and parts/, and return how many of each kind pass the middle."""
    rng, travel = np.random.default_rng(seed), np.cumsum(SPEEDS)
    (folder / "parts").mkdir(parents=True)
    for kind in KINDS:
        picture = draw_part(np.full((PART, PART, 3), 70, np.uint8), kind, (PART / 2, PART / 2), 0)
        cv2.imwrite(str(folder / "parts" / f"{kind}.png"), picture)

    length = WIDTH + travel[-1]
    belt = cv2.GaussianBlur(rng.uniform(20, 120, (HEIGHT, length)).astype(np.uint8), (0, 0), 1.5)
    belt, passing = cv2.cvtColor(belt, cv2.COLOR_GRAY2BGR), Counter()
    # All start to the left of the middle, and end to its right.
    for x in range(WIDTH // 2 + PART, length - WIDTH // 2 - PART, PART):
        for y in range(50, HEIGHT, 70):
            if rng.random() < 0.6:
                kind = KINDS[rng.integers(len(KINDS))]
                draw_part(belt, kind, np.add((x, y), rng.uniform(-4, 4, 2)), rng.uniform(0, 360))
                passing[kind] += 1

    codec = cv2.VideoWriter.fourcc(*"mp4v")
    video = cv2.VideoWriter(str(folder / "conveyor.mp4"), codec, FRAMES_PER_SECOND, (WIDTH, HEIGHT))
    for left in travel[-1] - travel:
        noise = rng.integers(0, 8, (HEIGHT, WIDTH, 3), np.uint8)
        video.write(cv2.add(belt[:, left : left + WIDTH], noise))
    video.release()
    return passing


if __name__ == "__main__":
    for kind, count in sorted(generate(Path(sys.argv[1])).items()):
        print(kind, count)

"""World positions under a camera 20 degrees off square, with 10 % barrel distortion."""

import runpy
import time
from types import SimpleNamespace

import cv2
import dotboost
import numpy as np
from dotboost.calibration.drawing import draw_grid
from dotboost.viz.drawing import draw_outlines
from publishing import DOCS, WRITE, table
from rendered import Part, photographed, photographs
from sets import CACHE, one_thread

example = SimpleNamespace(**runpy.run_path(f"{DOCS.parent}/examples/slanted_camera.py"))
SIZE, PART_PIXELS = (1280, 960), 128
CALIBRATIONS, VIEWS, SCENES = 3, 15, 3
# OpenCV's polynomial can describe the first lens exactly, and the second only nearly.
LENSES = {
    "Polynomial": example.barrel,
    "Division model": lambda radius: 2 / (1 + np.sqrt(1 + 0.4 * radius**2)),
}
# Parts lie on a grid over the frame. The outer ones are this many pixels from its edge.
GRID, MARGIN = (5, 4), 90
JPEG = [cv2.IMWRITE_JPEG_QUALITY, 85]


def scene(rng, camera, part, places, image):
    """The part, whose polygons are in world units, at each x, y and angle."""
    for place in places:
        middle = camera.project(place[:2])
        outlines = [camera.outline(polygon, *place) - middle for polygon in part.polygons]
        size = 2 * np.abs(np.vstack(outlines)).max()
        part._replace(polygons=outlines, size=size).draw(image, middle)
    return photographed(rng, image)


def trial(rng, camera):
    """Each part's errors in position and angle, and the seconds with and without a calibration."""
    boards = [photographed(rng, camera.board(pose)) for pose in camera.poses(rng, VIEWS)]
    calibration = dotboost.Calibration.from_chessboard(boards, example.CORNERS, example.SQUARE)
    part, table_points = Part.random(rng, PART_PIXELS * calibration.pixel_size), camera.seen()
    home = table_points[SIZE[1] // 2, SIZE[0] // 2]
    middle, reach = camera.project(home), PART_PIXELS // 2 + 12
    box = np.rint([*(middle - reach), *(middle + reach)])
    photo = scene(rng, camera, part, [(*home, 0)], np.full((*SIZE[::-1], 3), 128, np.float32))
    origin = tuple(middle - box[:2])
    matcher = dotboost.Matcher().add(photo, origin=origin, box=box, calibration=calibration)
    (taught_angle,) = matcher.match(photo, calibration=calibration).world_angle

    columns, rows = (np.linspace(MARGIN, s - MARGIN, n) for s, n in zip(SIZE, GRID, strict=True))
    errors, seconds = [], []
    for _ in range(SCENES):
        centres = table_points[rows.astype(int)][:, columns.astype(int)].reshape(-1, 2)
        centres = centres + rng.uniform(-1, 1, centres.shape)
        places = np.column_stack([centres, rng.uniform(-180, 180, len(centres))])
        image = scene(rng, camera, part, places, 128 + 0.35 * (photographs(rng, *SIZE) - 128))
        found = matcher.match(image, calibration=calibration)
        for *centre, angle in places:
            distances = np.linalg.norm(found.world_center - centre, axis=1) / calibration.pixel_size
            turn = found.world_angle[distances.argmin()] - taught_angle - angle
            errors.append((distances.min(), abs((turn + 180) % 360 - 180)))
        seconds.append([timed(matcher.match, image, calibration=c) for c in (calibration, None)])
    return errors, seconds


def timed(job, *arguments, **options):
    start = time.process_time()
    job(*arguments, **options)
    return time.process_time() - start


def draw_picture():
    """The guide's: a scene under the world's grid, and the scene rectified."""
    folder = CACHE / "slanted"
    example.generate(folder)
    calibration = dotboost.Calibration.from_chessboard(folder / "boards", square=example.SQUARE)
    matcher = dotboost.Matcher()
    matcher.add(folder / "part.png", box=(345, 246, 465, 346), calibration=calibration)
    image = cv2.imread(folder / "scene.png")
    found, left = matcher.match(image, calibration=calibration), draw_grid(calibration, image)[0]
    captions = [f"{x:.1f}, {y:.1f} mm" for x, y in found.world_center]
    left = draw_outlines(left, found.corners, found.class_id, captions)
    right = calibration.rectify(image)
    right = cv2.resize(right, (len(left) * right.shape[1] // len(right), len(left)))
    picture = np.hstack([left, np.full((len(left), 8, 3), 255, np.uint8), right])
    cv2.imwrite((DOCS / "images" if WRITE else CACHE) / "calibration.jpg", picture, JPEG)


if __name__ == "__main__":
    one_thread()
    lines = []
    for name, lens in LENSES.items():
        camera = example.Camera(SIZE, lens)
        trials = [trial(np.random.default_rng(seed), camera) for seed in range(CALIBRATIONS)]
        errors, seconds = (np.vstack(all) for all in zip(*trials, strict=True))
        position, angle = errors[errors[:, 0] < 2].T
        spread = [position.mean(), np.quantile(position, 0.95), position.max()]
        times = " / ".join(f"{1000 * one:.0f}" for one in np.median(seconds, axis=0))
        figures = [f"{figure:.3f}" for figure in (*spread, angle.mean())]
        lines.append([name, f"{len(position)} of {len(errors)}", *figures, times])
    header = ["Lens", "Found", "Mean, px", "95th percentile", "Worst", "Mean angle, degrees"]
    table("calibrated", [*header, "ms with / without"], lines)
    draw_picture()

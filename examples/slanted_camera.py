"""Generate what a slanted camera with a distorting lens sees, to try calibration on.

python examples/slanted_camera.py FOLDER
"""

import sys
from pathlib import Path

import cv2
import numpy as np

# The chessboard's inner corners. Lengths are in millimetres.
CORNERS, SQUARE = (9, 6), 20.0
DISTANCE = 400.0
BRACKET = np.array([(-20, -15), (20, -15), (22, -2), (-2, 0), (-6, 17), (-20, 15)], float)
# Where the brackets lie, as x, y and degrees.
PLACES = [(80, 50, 0), (-45, -40, 30), (215, -45, -75), (-30, 140, 120), (195, 135, 170)]
# A polygon's pixels are each averaged from this many samples a side.
FINE = 16


def rotation(axis, degrees):
    return cv2.Rodrigues(np.radians(degrees) * np.divide(axis, np.linalg.norm(axis)))[0]


def barrel(radius):
    """What the lens multiplies a radius by: 10 % less at the frame's corner, which is radius 1."""
    return 1 - 0.1 * (0.9 * radius) ** 2


class Camera:
    """It looks at the middle of a chessboard that lies on the table, 20 degrees off square."""

    def __init__(self, size=(800, 600), lens=barrel):
        self.size, self.lens = size, lens
        self.focal_length, self.half_diagonal = 1.1 * size[0], np.hypot(*size) / 2
        self.centre = np.multiply(size, (0.506, 0.493))
        self.table = self.pose(rotation((1, 0.3, 0), -20) @ rotation((0, 0, 1), 4), (0, 0, 1))
        # The ray of each pixel, from a table of the lens's radii.
        ideal = np.linspace(0, 1.3, 20001)
        offsets = np.indices(size[::-1]).transpose(1, 2, 0)[..., ::-1] + 0.5 - self.centre
        radii = np.linalg.norm(offsets, axis=2, keepdims=True) / self.half_diagonal
        straight = offsets / np.interp(radii, ideal * lens(ideal), lens(ideal)) / self.focal_length
        self.rays = np.dstack([straight, np.ones(size[::-1])])

    @staticmethod
    def pose(turn, place):
        """The map from a board to the camera. `place` is its middle's, in units of `DISTANCE`."""
        middle = turn[:, :2] @ (np.subtract(CORNERS, 1) * SQUARE / 2)
        return np.column_stack([turn[:, :2], np.multiply(place, DISTANCE) - middle])

    def project(self, points, pose=None):
        """The pixels of points on the table, or on a board in another pose."""
        pose = self.table if pose is None else pose
        in_camera = np.asarray(points) @ pose[:, :2].T + pose[:, 2]
        ideal = in_camera[..., :2] / in_camera[..., 2:] * self.focal_length
        radii = np.linalg.norm(ideal, axis=-1, keepdims=True) / self.half_diagonal
        return ideal * self.lens(radii) + self.centre

    def seen(self, pose=None):
        """The point of the table, or of a board, at the middle of each pixel."""
        on_plane = self.rays @ np.linalg.inv(self.table if pose is None else pose).T
        return on_plane[..., :2] / on_plane[..., 2:]

    def board(self, pose):
        """A float image of the chessboard, averaged over each pixel."""
        waves = []
        for along, count in zip(self.seen(pose).transpose(2, 0, 1) / SQUARE, CORNERS, strict=True):
            half = np.hypot(*np.gradient(along)) / 2
            # The integral of a square wave is a triangle wave.
            ends = [np.abs(np.clip(along + side, -1, count) % 2 - 1) for side in (half, -half)]
            inside = np.clip(np.minimum(along + 1, count - along) / (2 * half) + 0.5, 0, 1)
            waves.append(((ends[0] - ends[1]) / (2 * half), inside))
        (across, in_width), (down, in_height) = waves
        return 220 - 90 * (in_width * in_height + across * down)

    def poses(self, rng, count):
        """The table's, then leaning boards that are pushed to the frame's corners and sides."""
        pushes = [(1, 1), (-1, -1), (1, -1), (-1, 1), (0, 1), (0, -1), (1, 0), (-1, 0)]
        outline = np.array([(-1, -1), (CORNERS[0], -1), CORNERS, (-1, CORNERS[1])]) * SQUARE
        poses = [self.table]
        for index in range(count - 1):
            turn = rotation((*rng.normal(size=2), 0), rng.uniform(10, 30))
            turn = turn @ rotation((0, 0, 1), rng.uniform(-5, 5))
            place = np.array([0, 0, rng.uniform(0.9, 1.3)])
            for axis in [0, 1] * 100:
                moved = place + 0.005 * pushes[index % len(pushes)][axis] * np.eye(3)[axis]
                pixels = self.project(outline, self.pose(turn, moved))
                if (pixels > 0).all() and (pixels < self.size).all():
                    place = moved
            poses.append(self.pose(turn, place))
        return poses

    def outline(self, polygon, x, y, degrees):
        """A polygon on the table in pixels, with enough points to follow its bent sides."""
        points = polygon @ rotation((0, 0, 1), -degrees)[:2, :2].T + (x, y)
        dense = np.linspace(points, np.roll(points, -1, axis=0), 12, endpoint=False, axis=1)
        return self.project(dense.reshape(-1, 2))

    def brackets(self, places):
        """A float image of light brackets on the dark table."""
        image = np.full(self.size[::-1], 60.0)
        for place in places:
            points = self.outline(BRACKET, *place)
            (left, top), (right, bottom) = points.min(axis=0) // 1, points.max(axis=0) // 1 + 1
            patch = image[int(top) : int(bottom), int(left) : int(right)]
            fine = np.zeros(np.multiply(patch.shape, FINE), np.uint8)
            corners = np.rint(((points - (left, top)) * FINE - 0.5) * 16).astype(np.int32)
            cv2.fillPoly(fine, [corners], 150, shift=4)
            patch += cv2.resize(fine, patch.shape[::-1], interpolation=cv2.INTER_AREA)
        return image


def photo(rng, image, blur=0.8, noise=2):
    blurred = cv2.GaussianBlur(image, (0, 0), blur)
    return np.rint(blurred + rng.normal(0, noise, image.shape)).clip(0, 255).astype(np.uint8)


def generate(folder, views=13):
    """Writes boards/, with the one on the table first; part.png; and scene.png."""
    camera, rng = Camera(), np.random.default_rng(0)
    (folder / "boards").mkdir(parents=True, exist_ok=True)
    for index, pose in enumerate(camera.poses(rng, views)):
        cv2.imwrite(folder / f"boards/{index:02}.png", photo(rng, camera.board(pose)))
    cv2.imwrite(folder / "part.png", photo(rng, camera.brackets(PLACES[:1])))
    cv2.imwrite(folder / "scene.png", photo(rng, camera.brackets(PLACES)))
    return camera


if __name__ == "__main__":
    generate(Path(sys.argv[1]))
    print("The brackets lie at (x, y, degrees):", *PLACES)

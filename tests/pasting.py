"""Scenes made of copies of pictures, at known poses."""

import cv2
import numpy as np


def plain(width, height, colour):
    return np.full((height, width, 3), colour, np.uint8)


def reduced(picture, factor=4):
    """A picture that was drawn large, with smooth edges."""
    return cv2.resize(picture, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def filmed(picture, noise=2, blur=0.6, seed=0):
    grain = np.random.default_rng(seed).normal(0, noise, (*picture.shape[:2], 1))
    soft = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), blur)
    return np.rint(soft + grain).clip(0, 255).astype(np.uint8)


def pasted(pictures, ground, angles=None, columns=4):
    """A scene with the pictures on a grid, and their centres.

    Unturned ones lie on whole pixels, as on a screen, and each on another phase of a 4 x 4 grid.
    """
    pitch = 4 * int(max(np.hypot(*picture.shape[:2]) for picture in pictures) / 4 + 4)
    scene = plain(pitch * min(columns, len(pictures)), pitch * -(-len(pictures) // columns), ground)
    centres = []
    for index, picture in enumerate(pictures):
        size, (row, column) = np.array(picture.shape[1::-1]), divmod(index, columns)
        tile = scene[row * pitch :, column * pitch :][:pitch, :pitch]
        centre = (pitch - size) // 2 + size / 2 + (index % 4, index // 4 % 4)
        turn = cv2.getRotationMatrix2D(size / 2 - 0.5, 0 if angles is None else angles[index], 1)
        turn[:, 2] += centre - size / 2
        colour = cv2.warpAffine(
            picture[..., :3], turn, (pitch, pitch), borderMode=cv2.BORDER_REPLICATE
        )
        alpha = picture[..., 3] if picture.shape[2] == 4 else np.full(size[::-1], 255, np.uint8)
        alpha = cv2.warpAffine(alpha, turn, (pitch, pitch))[..., None] / 255
        tile[:] = np.rint(alpha * colour + (1 - alpha) * tile)
        centres.append(centre + np.multiply((column, row), pitch))
    return scene, np.array(centres)


def assert_found(found, centres, names=None, angles=None, pixels=0.7, degrees=1.5):
    """Each object has one match, with its name and pose, and there is no other match."""
    assert len(found) == len(centres), found
    distances = np.linalg.norm(found.center - centres[:, None], axis=2)
    assert distances.min(axis=1).max() < pixels, found
    nearest = found[distances.argmin(axis=1)]
    if names is not None:
        assert nearest.names == list(names)
    if angles is not None:
        assert np.abs((nearest.angle - angles + 180) % 360 - 180).max() < degrees, nearest

"""What a matcher finds in one image."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np

from dotboost.arrays import Bytes, Floats, Indices
from dotboost.io.images import Image
from dotboost.model.detections import Detections
from dotboost.viz.drawing import draw_poses


@dataclass(slots=True, eq=False, repr=False, kw_only=True)
class Matches(Detections):
    """Detections with a pose. `xyxy` bounds the corners.

    Attributes:
        center: Where the template's origin lies, as (n, 2).
        angle: Degrees, counter-clockwise on screen.
        scale: The object's size over the template's.
        corners: The template's own corners, clockwise from its top left, as (n, 4, 2).
        homography: What `cv2.warpPerspective` needs to lay the template on the scene, as (n, 3, 3).
        matrix: The nearest affine map, for `cv2.warpAffine`, as (n, 2, 3).
        residual: The edges' RMS misfit, in pixels.
        template_id: The index of the template in `Matcher.templates`.
        world_center: With a calibration, where the origin lies on its plane. Else None.
        world_angle: Degrees from the world's x axis, counter-clockwise on screen. Else None.
        edge_points: Those templates' edge points, by that index, for drawing.
    """

    center: Floats
    angle: Floats
    scale: Floats
    corners: Floats
    homography: Floats
    matrix: Floats
    residual: Floats
    template_id: Indices
    world_center: Floats | None = None
    world_angle: Floats | None = None
    edge_points: Mapping[int, Floats] = field(default_factory=dict)

    def draw(self, image: Image) -> Bytes:
        """A BGR copy of the image, with each match's corners, confidence and fitted edges.

        An arrow from its `center` points along the template's x axis.
        """
        edges = [
            cv2.perspectiveTransform(self.edge_points[index][None] - 0.5, homography)[0] + 0.5
            if index in self.edge_points
            else np.empty((0, 2))
            for index, homography in zip(self.template_id.tolist(), self.homography, strict=True)
        ]
        width = self.corners[:, 1] - self.corners[:, 0]
        arrows = np.stack([self.center, self.center + width / 2], axis=1)
        return Detections.draw(self, draw_poses(image, edges, arrows, self.class_id))

    def _place(self, index: int) -> str:
        (x, y), angle, scale = self.center[index], self.angle[index], self.scale[index]
        place = f"({x:.2f}, {y:.2f}), {angle:.2f} degrees, scale {scale:.3f}"
        if self.world_center is None or self.world_angle is None:
            return place
        (x, y), angle = self.world_center[index], self.world_angle[index]
        return f"{place}; in the world ({x:.6g}, {y:.6g}), {angle:.2f} degrees"

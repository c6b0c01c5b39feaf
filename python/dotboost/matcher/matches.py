"""What a matcher finds in one image."""

from dataclasses import dataclass

from dotboost.arrays import Floats
from dotboost.model.detections import Detections


@dataclass(slots=True, eq=False, repr=False, kw_only=True)
class Matches(Detections):
    """Detections with a pose. `xyxy` bounds the corners, and `confidence` is the outline's share.

    Attributes:
        center: Where the template's origin lies, as (n, 2).
        angle: Degrees, counter-clockwise on screen.
        scale: The object's size over the template's.
        corners: The template's own corners, clockwise from its top left, as (n, 4, 2).
        matrix: What `cv2.warpAffine` needs to lay the template on the scene, as (n, 2, 3).
        residual: The edges' RMS misfit, in pixels.
    """

    center: Floats
    angle: Floats
    scale: Floats
    corners: Floats
    matrix: Floats
    residual: Floats

    def _outlines(self) -> Floats:
        return self.corners

    def _place(self, index: int) -> str:
        (x, y), angle, scale = self.center[index], self.angle[index], self.scale[index]
        return f"({x:.2f}, {y:.2f}), {angle:.2f} degrees, scale {scale:.3f}"

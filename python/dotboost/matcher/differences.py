"""Where the parts in a scene differ from their good samples, and a verdict on each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import cv2
import numpy as np

from dotboost.arrays import Bytes, Floats, Indices
from dotboost.geometry import boxes
from dotboost.io.images import Image
from dotboost.matcher import regions
from dotboost.matcher.good_samples import Comparison, Standard
from dotboost.matcher.matches import Matches
from dotboost.model.detections import Detections
from dotboost.threads import parallel_map
from dotboost.viz.drawing import draw_outlines

Verdict = Literal["good", "faulty", "cut off"]
THRESHOLD = 0.5
# A place has a confidence of 0.5 if its strength beyond 1, summed over its pixels, is this many
# times the square of the shift allowed to edges. So where edges are rough, specks do not count.
_HALF_CONFIDENCE = 6
# Differing pixels are one place if they are within twice this many pixels, plus twice the shift.
_JOINING = 3
# A place's box also takes in the pixels joined to it that have this strength.
_FAINTEST = 0.5
# Green, red and grey, as `class_colour` numbers them.
_COLOURS = {"good": 0, "faulty": 7, "cut off": -1}
# A box is drawn this many pixels outside its place, so as not to hide it.
_CLEARANCE = 4


@dataclass(slots=True, eq=False, repr=False, kw_only=True)
class Differences(Detections):
    """The places where parts differ from their good samples, strongest first.

    `class_id` is that of the part.

    Attributes:
        part: For each place, its part's position in `parts`.
        parts: The matches that were inspected.
        whole: For each of those, whether all of it lies in the scene.
    """

    part: Indices
    parts: Matches
    whole: tuple[bool, ...]

    @classmethod
    def of(
        cls,
        scene: Bytes,
        parts: Matches,
        homographies: Sequence[Floats],
        standards: Sequence[Standard],
    ) -> Self:
        """Every place, however faint. Each part has its template's homography and standard."""

        def inspect(index: int) -> tuple[Floats, Floats, bool]:
            model, to_template = standards[index]
            homography = homographies[index] @ to_template
            comparison = model.compare(scene, homography)
            return *_places(comparison, homography), comparison.whole

        results = list(parallel_map(inspect, range(len(parts))))
        xyxy = np.concatenate([np.empty((0, 4)), *(one[0] for one in results)])
        confidence = np.concatenate([[], *(one[1] for one in results)])
        part = np.repeat(np.arange(len(parts)), [len(one[1]) for one in results])
        found = cls(
            boxes.clipped(xyxy, scene.shape[1::-1]),
            confidence.astype(np.float32),
            parts.class_id[part],
            parts.class_names,
            part=part,
            parts=parts,
            whole=tuple(one[2] for one in results),
        )
        return found[np.argsort(-confidence, kind="stable")]

    @property
    def verdicts(self) -> list[Verdict]:
        """For each part: "faulty" if it has one of these places, else "good" or "cut off".

        A part that reaches beyond the scene is never called good, since some of it was not seen.
        """
        faulty = set(self.part.tolist())
        return [
            "faulty" if index in faulty else "good" if whole else "cut off"
            for index, whole in enumerate(self.whole)
        ]

    def draw(self, image: Image) -> Bytes:
        """A BGR copy of the image, with each part's verdict and a box around each place."""
        verdicts = self.verdicts
        places = boxes.corners(self.xyxy + _CLEARANCE * np.array([-1, -1, 1, 1]))
        colours = np.array([_COLOURS[one] for one in ["faulty"] * len(self) + verdicts])
        captions = [""] * len(self) + verdicts
        return draw_outlines(image, np.vstack([places, self.parts.corners]), colours, captions)


def _places(comparison: Comparison, homography: Floats) -> tuple[Floats, Floats]:
    """The box in the scene, and the confidence, of each group of pixels that differ."""
    strength, shift, _ = comparison
    differing = regions.touching(strength > _FAINTEST, strength > 1)
    if not differing.any():
        return np.empty((0, 4)), np.empty(0)
    joined = regions.grown(differing, round(_JOINING + shift))
    group = regions.numbered(joined)[differing] - 1
    evidence = np.bincount(group, np.maximum(strength[differing] - 1, 0))

    centres = cv2.perspectiveTransform(np.argwhere(differing)[None, :, ::-1] * 1.0, homography)[0]
    low, high = np.full((len(evidence), 2), np.inf), np.full((len(evidence), 2), -np.inf)
    np.minimum.at(low, group, centres)
    np.maximum.at(high, group, centres + 1)
    return np.hstack([low, high]), evidence / (evidence + _HALF_CONFIDENCE * shift**2)

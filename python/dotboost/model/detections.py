"""What a model finds in one image."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from dotboost.arrays import Bytes, Floats, Indices
from dotboost.geometry import boxes
from dotboost.io.images import Image
from dotboost.viz.drawing import draw_outlines


@dataclass(slots=True, eq=False, repr=False)
class Detections:
    """Parallel arrays, best first. Index them together with a mask, a slice or positions.

    Attributes:
        corners: From an oriented detector: each turned box, clockwise, as (n, 4, 2). Else None.
        angle: The direction of its long side, in degrees counter-clockwise. Else None.
    """

    xyxy: Floats
    confidence: Floats
    class_id: Indices
    class_names: Sequence[str] = ()
    corners: Floats | None = None
    angle: Floats | None = None

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, index: Any) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[index])
        return replace(self, **{name: array[rows] for name, array in self._arrays().items()})

    @property
    def names(self) -> list[str]:
        """The class name of each detection."""
        return [self.class_names[i] if self.class_names else str(i) for i in self.class_id]

    def draw(self, image: Image) -> Bytes:
        """A BGR copy of the image, with each box and confidence, and the class among several."""
        names = [f"{name} " * (len(self.class_names) > 1) for name in self.names]
        captions = [f"{name}{c:.2f}" for name, c in zip(names, self.confidence, strict=True)]
        return draw_outlines(image, self._outlines(), self.class_id, captions)

    def to_supervision(self) -> Any:
        """The same as a `supervision.Detections`. Any further fields go into its `data`."""
        import supervision

        arrays = self._arrays()
        shared = {name: arrays.pop(name) for name in ("xyxy", "confidence", "class_id")}
        return supervision.Detections(
            **shared, data={"class_name": np.array(self.names, str), **arrays}
        )

    def _arrays(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def _outlines(self) -> Floats:
        return boxes.corners(self.xyxy) if self.corners is None else self.corners

    def _place(self, index: int) -> str:
        return f"({', '.join(f'{side:.0f}' for side in self.xyxy[index])})"

    def __repr__(self) -> str:
        shown = enumerate(self[:10].names)
        rows = [f"\n  {name} {self.confidence[i]:.2f} at {self._place(i)}" for i, name in shown]
        more = "\n  ..." if len(self) > len(rows) else ""
        return f"<{type(self).__name__}: {len(self)}{''.join(rows)}{more}>"

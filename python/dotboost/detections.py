"""What a model finds in one image."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from dotboost.arrays import Bytes, Floats, Indices
from dotboost.data.images import Image
from dotboost.drawing import draw_boxes


@dataclass(slots=True, eq=False, repr=False)
class Detections:
    """Parallel arrays, best first. Index them together with a mask, a slice or positions."""

    xyxy: Floats
    confidence: Floats
    class_id: Indices
    class_names: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, index: Any) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[index])
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict[str, Any] = {
            name: value[rows] for name, value in values.items() if isinstance(value, np.ndarray)
        }
        return replace(self, **arrays)

    @property
    def names(self) -> list[str]:
        """The class name of each detection."""
        return [self.class_names[i] if self.class_names else str(i) for i in self.class_id]

    def draw(self, image: Image) -> Bytes:
        """A BGR copy of the image, with each box, class and confidence drawn on it."""
        captions = [f"{name} {c:.2f}" for name, c in zip(self.names, self.confidence, strict=True)]
        return draw_boxes(image, self.xyxy, self.class_id, captions)

    def __repr__(self) -> str:
        head = self[:10]
        rows = [
            f"\n  {name} {confidence:.2f} at ({', '.join(f'{side:.0f}' for side in box)})"
            for name, confidence, box in zip(head.names, head.confidence, head.xyxy, strict=True)
        ]
        more = "\n  ..." if len(self) > len(head) else ""
        return f"<{type(self).__name__}: {len(self)}{''.join(rows)}{more}>"

"""The work on one frame, which a thread or a cluster's worker does, and its result."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from dotboost.arrays import Bytes
from dotboost.batch.sources import Frame, Source, frames
from dotboost.detector.model import Detector
from dotboost.errors import DotboostError
from dotboost.geometry import boxes
from dotboost.io.urls import Url
from dotboost.matcher.model import Matcher
from dotboost.model.detections import Detections
from dotboost.prior.model import ContextPrior

Model: TypeAlias = Detector | Matcher | ContextPrior
# Where a frame is from, as in `Result.source`; and the frame, or why there are no more.
Task: TypeAlias = tuple[Path | str | int, Frame | DotboostError]


@dataclass(frozen=True, eq=False)
class Result:
    """What a model found in one frame, or why it could not be read.

    Attributes:
        source: The file's path, the camera's index, or the stream's address without its password.
            For a picture in memory, its place in line.
        frame: The frame's number, in a video or a file with several pages.
        found: The detections, matches or proposals, or None after an error.
        error: Why the frame could not be read.
        size: The frame's width and height.
        image: Its pixels, if they were asked for.
        time: The seconds since the first frame, in a video.
        live: Whether the frame is from a camera or a live stream, and cannot be read again.
    """

    source: Path | str | int
    frame: int | None = None
    found: Detections | None = None
    error: DotboostError | None = None
    size: tuple[int, int] = (0, 0)
    image: Bytes | None = None
    time: float | None = None
    live: bool = False


@dataclass(frozen=True)
class Job:
    """A model with its options: all that a thread or a distant worker needs.

    Attributes:
        picture: Makes each result's `image`, from the frame's pixels and what was found in them.
        differences: Inspect each of a matcher's matches, and give its `Differences`.
    """

    model: Model
    options: dict[str, Any]
    picture: Callable[[Bytes, Detections], Bytes] | None = None
    differences: bool = False

    def find(self, pixels: Bytes) -> Detections:
        if isinstance(self.model, Detector):
            return self.model.detect(pixels, **self.options)
        if isinstance(self.model, Matcher):
            parts = self.model.match(pixels, **self.options)
            return self.model.differences(pixels, parts) if self.differences else parts
        xyxy = self.model.propose(pixels, **self.options)
        return self.model.as_detections(xyxy, np.zeros(len(xyxy), np.float32))

    def check(self) -> Detections:
        """Search one pixel, so that a wrong option fails now and not on every frame."""
        options = dict(self.options)
        # These two hold only for frames of the right size.
        options.pop("calibration", None)
        region = options.pop("region", None)
        if region is not None and not boxes.is_mask(region):
            boxes.as_region(region)
        return replace(self, options=options).find(np.zeros((1, 1), np.uint8))

    def run(self, task: Task) -> Result:
        source, frame = task
        if isinstance(frame, DotboostError):
            return Result(source, error=frame)
        try:
            pixels = self.model.pixels(frame.image, self.options.get("value_range"))
            found = self.find(pixels)
        except (DotboostError, MemoryError) as error:
            return Result(source, frame.number, error=_naming(source, frame, error))
        size, image = pixels.shape[1::-1], self.picture and self.picture(pixels, found)
        return Result(source, frame.number, found, None, size, image, frame.time, frame.live)


def tasks(numbered: Iterable[tuple[int, Source]]) -> Iterator[Task]:
    """Each frame of each source, with an error in place of those that cannot be read."""
    for place, source in numbered:
        label = source if isinstance(source, Path | int) else place
        origin = str(source) if isinstance(source, Url) else label
        try:
            for frame in frames(source):
                yield origin, frame
        except DotboostError as error:
            yield origin, error


def _naming(source: Path | str | int, frame: Frame, error: Exception) -> DotboostError:
    """An error that says which frame it is about."""
    if isinstance(error, DotboostError) and isinstance(source, Path) and str(source) in str(error):
        return error
    place = source if frame.number is None else f"{source}, frame {frame.number}"
    cause = "there is not enough memory for it" if isinstance(error, MemoryError) else error
    return DotboostError(f"{place}: {cause}")

"""A model run over any number of pictures, in order and in constant memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from dotboost.arrays import Bytes
from dotboost.batch.sources import Source, expand, frames
from dotboost.detector.model import Detector
from dotboost.errors import DotboostError
from dotboost.geometry import boxes
from dotboost.io.images import Image, as_pixels
from dotboost.io.pixels import check_value_range
from dotboost.matcher.model import Matcher
from dotboost.model.detections import Detections
from dotboost.prior.model import ContextPrior
from dotboost.threads import parallel_map

Model: TypeAlias = Detector | Matcher | ContextPrior


@dataclass(frozen=True, eq=False)
class Result:
    """What became of one frame.

    Attributes:
        source: The file's path or the camera's index. For a picture in memory, its place in line.
        frame: The frame's number, in a video or a file with several pages.
        found: The detections, matches or proposals, or None after an error.
        error: Why the frame could not be read.
        size: The frame's width and height.
        image: Its pixels, if they were asked for.
    """

    source: Path | int
    frame: int | None = None
    found: Detections | None = None
    error: DotboostError | None = None
    size: tuple[int, int] = (0, 0)
    image: Bytes | None = None


@dataclass(frozen=True)
class Job:
    """A model with its options: all that a thread or a distant worker needs."""

    model: Model
    keep_images: bool
    options: dict[str, Any]

    def find(self, pixels: Bytes, **changes: Any) -> Detections:
        if isinstance(self.model, ContextPrior):
            xyxy = self.model.propose(pixels, **self.options)
            return self.model.as_detections(xyxy, np.zeros(len(xyxy), np.float32))
        method = self.model.match if isinstance(self.model, Matcher) else self.model.detect
        return method(pixels, **self.options | changes)

    def check(self) -> None:
        """Have a wrong option fail now, once, and not on every frame."""
        region = self.options.get("region")
        if region is not None and not boxes.is_mask(region):
            boxes.as_region(region)
        self.find(np.zeros((1, 1), np.uint8), region=None)

    def run(self, task: tuple[Result, Image | None]) -> Result:
        result, image = task
        if image is None:
            return result
        try:
            pixels = as_pixels(
                image, check_value_range(self.options.get("value_range")) or self.model.value_range
            )
            found = self.find(pixels)
        except DotboostError as error:
            named = isinstance(result.source, Path) and str(result.source) in str(error)
            return replace(
                result, error=error if named else DotboostError(f"{result.source}: {error}")
            )
        size = (pixels.shape[1], pixels.shape[0])
        return Result(
            result.source, result.frame, found, None, size, pixels if self.keep_images else None
        )


def tasks(numbered: Iterable[tuple[int, Source]]) -> Iterator[tuple[Result, Image | None]]:
    """Each frame with the start of its result, or an error in place of the rest of its source."""
    for place, source in numbered:
        name = source if isinstance(source, Path | int) else place
        try:
            for frame, image in frames(source):
                yield Result(name, frame), image
        except DotboostError as error:
            yield Result(name, error=error), None


def stream(
    model: Model,
    sources: Source | Iterable[Source],
    scheduler: str | None = None,
    keep_images: bool = False,
    **options: Any,
) -> Iterator[Result]:
    """Decode and search pictures on every core, and yield each result in order.

    A file that cannot be read gives a result with an `error`, and the run goes on.

    Args:
        sources: Images, folders, glob patterns, videos and camera indices: one, or any iterable.
        scheduler: The address of a Dask scheduler, whose workers see the same files.
        keep_images: Put each frame's pixels in its result.
        options: Passed to the model's `detect`, `match` or `propose`.
    """
    if not isinstance(model, Model):
        raise DotboostError(f"stream needs a model, got {type(model).__name__}")
    job = Job(model, keep_images, options)
    job.check()
    # Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise it hands
    # each frame's memory back, and taking it again costs as much as decoding into it.
    np.empty(30 << 20, np.uint8)
    numbered = enumerate(expand(sources))
    if scheduler is None:
        return parallel_map(job.run, tasks(numbered))
    from dotboost.batch.cluster import on_cluster

    return on_cluster(job, numbered, scheduler)

"""Drawn copies of a run's images and videos."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from dotboost.arrays import Bytes
from dotboost.batch.job import Result
from dotboost.batch.names import frame_stem
from dotboost.io.images import write_image
from dotboost.io.video_writer import writing_video
from dotboost.model.detections import Detections

SUFFIXES = (".jpg", ".mp4")


def draw_found(pixels: Bytes, found: Detections) -> Bytes:
    """A `Job.picture` with the boxes on it."""
    return found.draw(pixels)


class Drawings:
    """Writes the `image` of each result of one source, as JPEG files or as one video."""

    def __init__(self, folder: Path, stem: str, as_video: bool) -> None:
        self._folder, self._stem, self._as_video = folder, stem, as_video
        self._video = ExitStack()
        self._add_frame: Callable[[Bytes, float], None] | None = None

    def add(self, result: Result) -> None:
        if result.image is None:
            return
        if not self._as_video:
            write_image(self._folder / f"{frame_stem(self._stem, result.frame)}.jpg", result.image)
            return
        if self._add_frame is None:
            # A camera that is resumed must not replace what it drew before.
            stem = frame_stem(self._stem, result.frame if result.live and result.frame else None)
            self._add_frame = self._video.enter_context(writing_video(self._folder / f"{stem}.mp4"))
        try:
            self._add_frame(result.image, result.time or 0.0)
        except Exception:
            self._video.__exit__(*sys.exc_info())
            raise

    def close(self) -> None:
        """Finish the video, however the source ended: only a failed write discards it."""
        self._video.close()

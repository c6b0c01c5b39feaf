"""Drawn copies of a run's images and videos, and the names of its output files."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import cv2

from dotboost.arrays import Bytes
from dotboost.batch.sources import frame_rate, is_moving, source_name
from dotboost.errors import DotboostError
from dotboost.io.files import for_opencv
from dotboost.io.images import write_image


def output_stems(sources: Iterable[Path | int]) -> dict[Path | int, str]:
    """A stem for each source that no other has: its own, numbered if need be."""
    stems, taken = {}, Counter(["classes"])
    for source in sources:
        own = stem = Path(source_name(source)).stem
        while taken[stem.casefold()]:
            taken[own.casefold()] += 1
            stem = f"{own}~{taken[own.casefold()]}"
        taken[stem.casefold()] += 1
        stems[source] = stem
    return stems


def frame_stem(stem: str, frame: int | None) -> str:
    return stem if frame is None else f"{stem}@{frame:06d}"


class Drawings:
    """Takes one source's drawn frames, into JPEG files or one video."""

    def __init__(self, folder: Path, stem: str, source: Path | int) -> None:
        self._folder, self._stem, self._source = folder, stem, source
        self._video: cv2.VideoWriter | None = None

    def add(self, frame: int | None, drawn: Bytes) -> None:
        if not is_moving(self._source):
            write_image(self._folder / f"{frame_stem(self._stem, frame)}.jpg", drawn)
            return
        if self._video is None:
            path, codec = self._folder / f"{self._stem}.mp4", cv2.VideoWriter.fourcc(*"mp4v")
            self._video = cv2.VideoWriter(
                for_opencv(path), codec, frame_rate(self._source), drawn.shape[1::-1]
            )
            if not self._video.isOpened():
                raise DotboostError(f"cannot write the video {path}")
        self._video.write(drawn)

    def close(self) -> None:
        if self._video is not None:
            self._video.release()

"""Writing MP4 files that either open or do not exist."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

from dotboost.arrays import Bytes
from dotboost.errors import DotboostError
from dotboost.io.files import replacing

# The usual rates divide this, 29.97 included, and MPEG-4 allows at most 65,535.
_TICKS_PER_SECOND = 60_000
# MPEG-4's quantiser runs from 1 to 31. At 3, thin lines and captions stay sharp.
_QUANTISER = "3"
# How long the only frame of a video is shown.
_LONE_FRAME_TICKS = _TICKS_PER_SECOND // 25


@contextmanager
def writing_video(path: Path) -> Iterator[Callable[[Bytes, float], None]]:
    """A function that takes each frame's BGR pixels and its time in seconds.

    The file appears when the block ends without an error. All frames get the size of the first.
    """
    try:
        import av
    except ImportError as error:
        raise DotboostError(f"cannot write {path}: video needs the package av") from error

    with replacing(path, durable=False) as file:
        try:
            # By name, or FFmpeg would write through Python, where Ctrl-C could cut it off.
            with av.open(f"file:{file.name}", "w", format="mp4") as container:
                encoder = _Encoder(container)
                yield encoder.add
                encoder.finish()
        except av.FFmpegError as error:
            raise DotboostError(f"cannot write {path}: {error.strerror}") from error


class _Encoder:
    def __init__(self, container: Any) -> None:
        self._container = container
        self._stream = container.add_stream(
            "mpeg4", options={"qmin": _QUANTISER, "qmax": _QUANTISER}
        )
        self._codec = self._stream.codec_context
        self._codec.time_base = Fraction(1, _TICKS_PER_SECOND)
        self._last: int | None = None
        self._step = _LONE_FRAME_TICKS

    def add(self, pixels: Bytes, seconds: float) -> None:
        import av

        frame, ticks = av.VideoFrame.from_ndarray(pixels, "bgr24"), seconds * _TICKS_PER_SECOND
        if self._last is None:
            self._codec.width, self._codec.height = frame.width, frame.height
            self._last = round(ticks)
        else:
            self._step = max(1, round(ticks) - self._last)
            self._last += self._step
        frame.pts = self._last
        self._write(frame)

    def finish(self) -> None:
        self._write(None)

    def _write(self, frame: Any) -> None:
        for packet in self._stream.encode(frame):
            # Only the last frame's is used: each other lasts until the next.
            packet.duration = self._step
            self._container.mux(packet)

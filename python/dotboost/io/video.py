"""The frames of video files, network streams and cameras, each with its time."""

import math
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from dotboost.arrays import Array
from dotboost.errors import DotboostError
from dotboost.io.containers import CUT_SHORT, DAMAGED, find_fault
from dotboost.io.files import reading
from dotboost.io.urls import Url

# A stream that sends nothing for this long has failed. Cameras send a key frame every 1 to 4 s.
_TIMEOUT_SECONDS = 10.0
_SILENT = f"it sent nothing for {_TIMEOUT_SECONDS:g} s"
# Frames a second, where neither the frames nor the container say. It is FFmpeg's default.
_DEFAULT_RATE = 25
# Demuxers of recordings that may begin anywhere, so that their first frames cannot be decoded.
_JOINED_MIDWAY = ("mpegts", "mpeg", "h264", "hevc", "rtsp", "hls", "flv", "dhav")
# A step of over this many frames' time is a skip; FFmpeg flags a loss this near to where it is.
_SKIP_FRAMES, _FLAG_REACH_PACKETS = 1.5, 4


class VideoFrame(NamedTuple):
    """BGR or deep grey pixels, their time in seconds from the first frame, and if they are live."""

    pixels: Array
    time: float
    live: bool


def camera_name(index: int) -> str:
    return f"camera-{index}"


def read_camera(index: int) -> Iterator[VideoFrame]:
    """A local camera's frames, timed as they arrive."""
    capture, start = cv2.VideoCapture(index), None
    try:
        while (pixels := capture.read()[1]) is not None:
            now = time.monotonic()
            start = now if start is None else start
            yield VideoFrame(pixels, now - start, live=True)
    finally:
        capture.release()
    if start is None:
        raise DotboostError(f"cannot read {camera_name(index)}: it gives no frame")


def read_video(source: Path | Url) -> Iterator[VideoFrame]:
    """Every frame that can be decoded. If any could not, an error follows the last."""
    try:
        import av
    except ImportError as error:
        raise DotboostError(f"cannot read {source}: video needs the package av") from error

    try:
        with _open(source) as container:
            yield from _Decoder(source, container).frames()
    except av.FFmpegError as error:
        unreadable = isinstance(error, av.InvalidDataError | av.EOFError)
        cause = "it is not a video, or is cut short" if unreadable else error.strerror
        cause = _SILENT if isinstance(error, av.ExitError) else cause
        # FFmpeg's own message holds the whole address.
        raise DotboostError(f"cannot read {source}: {cause}") from None


def _open(source: Path | Url) -> Any:
    import av

    if isinstance(source, Url):
        scheme, rest = source.address.split(":", 1)
        # Over UDP, whatever comes while a frame is being searched may be dropped.
        options = {"rtsp_flags": "prefer_tcp"}
        return av.open(f"{scheme.lower()}:{rest}", options=options, timeout=_TIMEOUT_SECONDS)
    # A file may be a playlist under another name, and must not lead to the network.
    with reading(source):
        return av.open(f"file:{source}", container_options={"protocol_whitelist": "file"})


class _Decoder:
    """Decodes the main video of an open container, and notes the first fault on the way."""

    def __init__(self, source: Path | Url, container: Any) -> None:
        self._source, self._container = source, container
        self._stream = container.streams.best("video")
        if self._stream is None or self._stream.codec_context is None:
            raise DotboostError(f"cannot read {source}: it holds no video that can be decoded")
        # With several threads, the decoder can lose damaged frames without reporting them.
        self._stream.codec_context.thread_count = 1
        self._demuxer: str = container.format.name
        self._count = 0
        self._recent = deque[tuple[int, bool]](maxlen=_FLAG_REACH_PACKETS)
        self._fault: str | None = None

    def frames(self) -> Iterator[VideoFrame]:
        live = isinstance(self._source, Url) and not self._container.duration
        clock = _Clock(1 / float(self._stream.guessed_rate or _DEFAULT_RATE))
        for frame in self._decoded():
            if frame.is_corrupt or frame.decode_error_flags:
                self._note(DAMAGED)
            self._count += 1
            yield VideoFrame(_pixels(frame), clock.advance(self._timestamp(frame)), live)
        if isinstance(self._source, Path):
            with reading(self._source) as file:
                if cause := find_fault(file, self._demuxer):
                    self._fault = None if cause == CUT_SHORT else self._fault
                    self._note(cause)
        if self._fault or not self._count:
            raise DotboostError(self._fault or f"cannot read {self._source}: it gives no frame")

    def _decoded(self) -> Iterator[Any]:
        import av

        packets = 0
        try:
            for packet in self._container.demux(self._stream):
                if not packet.size:
                    continue
                packets += 1
                if self._demuxer == "mpegts":
                    self._check_continuity(packet)
                elif packet.is_corrupt:
                    self._note(CUT_SHORT)
                    continue
                yield from self._decode(packet)
        except (av.InvalidDataError, av.ExitError, OSError) as error:
            self._note(_SILENT if isinstance(error, av.ExitError) else CUT_SHORT)
        yield from self._decode(None)
        if packets < sum(entry.size > 0 for entry in self._stream.index_entries):
            self._note(DAMAGED)

    def _check_continuity(self, packet: Any) -> None:
        """In a transport stream, a lost packet and a join of two recordings raise the same flag.

        Frames were lost if time also skips ahead there.
        """
        if packet.dts is None or not packet.duration:
            return
        self._recent.append((packet.dts, packet.is_corrupt))
        times, flags = zip(*self._recent, strict=True)
        if any(flags) and (np.diff(times) > _SKIP_FRAMES * packet.duration).any():
            self._note(DAMAGED)

    def _decode(self, packet: Any) -> list[Any]:
        """The frames that a packet completes, or with None those that the decoder still holds."""
        import av

        try:
            return self._stream.codec_context.decode(packet)
        except av.FFmpegError as error:
            if isinstance(error, MemoryError):
                raise
            if self._count or self._demuxer not in _JOINED_MIDWAY:
                self._note(DAMAGED)
            return []

    def _timestamp(self, frame: Any) -> float | None:
        # Motion JPEG over HTTP has no times of its own.
        if self._demuxer == "mpjpeg" and isinstance(self._source, Url):
            return time.monotonic()
        ticks = frame.best_effort_timestamp
        return None if ticks is None else float(ticks * self._stream.time_base)

    def _note(self, cause: str) -> None:
        if not self._fault:
            self._fault = f"cannot read {self._source} whole past frame {self._count}: {cause}"


class _Clock:
    """Seconds from the first frame. They rise even where timestamps are missing or start again."""

    def __init__(self, usual_step: float) -> None:
        self._usual_step, self._now = usual_step, -usual_step
        # The timestamp that is time 0.
        self._origin = math.inf

    def advance(self, timestamp: float | None) -> float:
        if timestamp is None:
            self._now += self._usual_step
        elif timestamp - self._origin > self._now:
            self._now = timestamp - self._origin
        else:
            self._now += self._usual_step
            self._origin = timestamp - self._now
        return self._now


def _pixels(frame: Any) -> Array:
    """A frame's pixels, turned as a player shows them. Grey of over 8 bits keeps its depth."""
    deep_grey = frame.format.name.startswith("gray") and frame.format.components[0].bits > 8
    pixels = frame.to_ndarray(format="gray16le" if deep_grey else "bgr24")
    return np.rot90(pixels, round(frame.rotation / 90))

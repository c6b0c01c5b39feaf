"""Whether a video file is as long as its container says. FFmpeg does not report that.

Each of these containers is a series of parts of known size. Unlike a frame count or a duration,
those sizes are exact.
"""

import os
import struct
from collections.abc import Callable
from typing import BinaryIO

CUT_SHORT, DAMAGED = "it is cut short", "it is damaged"
_FLV_TAG_HEAD = 11
# The bytes from one packet to the next: plain, with a time code, and with error correction.
_TS_STRIDES = (188, 192, 204)
_ASF_DATA = bytes.fromhex("3626b2758e66cf11a6d900aa0062ce6c")
_SEGMENT, _CLUSTER = bytes.fromhex("18538067"), bytes.fromhex("1f43b675")


def find_fault(file: BinaryIO, demuxer: str) -> str | None:
    """What is wrong with a file's structure, if anything. `demuxer` is FFmpeg's name for it."""
    check = _CHECKS.get(demuxer.split(",")[0])
    length = file.seek(0, os.SEEK_END)
    file.seek(0)
    return check(file, length) if check else None


def _check_mp4(file: BinaryIO, length: int) -> str | None:
    start = 0
    while len(head := file.read(16)) >= 8:
        size, name = struct.unpack_from(">I4s", head)
        if size == 1:
            size = int.from_bytes(head[8:], "big")
        if size < 8:
            break
        if (start := start + size) > length:
            # Anything else is a trailer, such as some phones add.
            return CUT_SHORT if name in (b"mdat", b"moof", b"moov") else None
        file.seek(start)
    return None


def _check_avi(file: BinaryIO, length: int) -> str | None:
    while len(head := file.read(8)) == 8 and head.startswith(b"RIFF"):
        size = int.from_bytes(head[4:], "little")
        # A file that was written to a pipe has no size.
        if size == 0xFFFFFFFF:
            break
        if file.tell() + size > length:
            return CUT_SHORT
        file.seek(size + size % 2, os.SEEK_CUR)
    return None


def _check_asf(file: BinaryIO, length: int) -> str | None:
    header_size = int.from_bytes(file.read(24)[16:], "little")
    file.seek(min(header_size, length))
    head = file.read(24)
    end = header_size + int.from_bytes(head[16:], "little")
    return CUT_SHORT if head[:16] == _ASF_DATA and end > length else None


def _check_flv(file: BinaryIO, length: int) -> str | None:
    """Each tag is followed by its size, so the last four bytes lead back to the last tag."""
    file.seek(length - 4)
    size = int.from_bytes(file.read(4), "big")
    file.seek(max(0, length - 4 - size))
    return None if int.from_bytes(file.read(4)[1:], "big") + _FLV_TAG_HEAD == size else CUT_SHORT


def _check_transport_stream(file: BinaryIO, length: int) -> str | None:
    """It states no length. But its packets begin with "G", and the last must be whole."""
    file.seek(max(0, length - 4 * _TS_STRIDES[-1]))
    backwards = file.read()[::-1]
    last_packet_sizes = [
        size
        for stride in _TS_STRIDES
        for size in range(1, stride + 1)
        if backwards[size - 1 :: stride].startswith(b"GGGG")
    ]
    return CUT_SHORT if 0 < max(last_packet_sizes, default=0) < _TS_STRIDES[0] else None


def _check_matroska(file: BinaryIO, length: int) -> str | None:
    """Visit every block too: FFmpeg skips from a damaged one to the next cluster in silence."""
    end = length
    while file.tell() < end:
        name, coded = _read_ebml_number(file), _read_ebml_number(file)
        if not coded or not 0 < len(name) <= 4:
            return DAMAGED if file.tell() < length else CUT_SHORT
        unknown = (1 << 7 * len(coded)) - 1
        size = int.from_bytes(coded, "big") & unknown
        if size != unknown and file.tell() + size > length:
            return CUT_SHORT
        if name == _SEGMENT and size not in (0, unknown):
            end = file.tell() + size
        if name not in (_SEGMENT, _CLUSTER):
            file.seek(min(size, length), os.SEEK_CUR)
    return None


def _read_ebml_number(file: BinaryIO) -> bytes:
    """The bytes of one number, whose first set bit gives their count; none if it is not valid."""
    first = file.read(1)
    if first in (b"", b"\0"):
        return b""
    return first + file.read(8 - first[0].bit_length())


_CHECKS: dict[str, Callable[[BinaryIO, int], str | None]] = {
    "mov": _check_mp4,
    "avi": _check_avi,
    "asf": _check_asf,
    "flv": _check_flv,
    "mpegts": _check_transport_stream,
    "matroska": _check_matroska,
}

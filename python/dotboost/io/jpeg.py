"""Telling a whole JPEG file from one whose data end early. libjpeg makes up what is missing."""

from pathlib import Path

from dotboost.arrays import Array
from dotboost.errors import DotboostError
from dotboost.io.decoding import decoding

END_MARKER = b"\xff\xd9"
# What libjpeg fills the blocks with for which it has no data.
_FILL = 128
# A download that was given its full size in advance ends in zeros. No encoder writes this many.
_PADDING = bytes(64)


def looks_cut(content: bytes, pixels: Array) -> bool:
    """Whether a file that decoded has the signs of a cut, and is worth checking."""
    if content.endswith(_PADDING):
        return not content.rstrip(b"\0").endswith(END_MARKER)
    # The last block lies in any corner, once the picture is upright.
    corners = [pixels[y, x].tolist() for y in (0, -1) for x in (0, -1)]
    return _FILL in corners or [_FILL] * 3 in corners


def check_whole(path: Path, content: bytes, strict: bool) -> None:
    """Refuse a file that lacks more than its end marker, which some cameras leave out.

    The check stops at libjpeg's first complaint. Some, as of stray bytes, are common in sound
    files, and count only if `strict`.
    """
    with decoding(path):
        import simplejpeg

        data = content.rstrip(b"\0") if content.endswith(_PADDING) else content
        try:
            # At an eighth of the size, which reads the same data in less time.
            simplejpeg.decode_jpeg(data + END_MARKER, min_width=1, min_height=1, strict=True)
        except ValueError as error:
            if strict or "premature end" in str(error).lower() or "instead of RST" in str(error):
                raise DotboostError(f"cannot read {path}: it is damaged, or cut short") from error

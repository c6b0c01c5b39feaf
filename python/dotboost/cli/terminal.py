"""The commands' standard output and error, which keep control characters from the terminal.

File and class names come from other people's data. An escape sequence in one could rewrite the
screen or the clipboard, so every command's text passes through here.
"""

import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

# C0 but for tab and line feed; delete and C1; line separators, and overrides of text direction.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def escaped(text: str) -> str:
    r"""The text with each control character spelled out, such as `\x1b`."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


class _EscapingStream(io.TextIOBase):
    """A text stream that escapes control characters, and those that its target cannot encode."""

    # It takes any text. Told of a narrower encoding, click would write around it.
    encoding, errors = "utf-8", "strict"

    def __init__(self, target: Any) -> None:
        self.target = target

    def write(self, text: str) -> int:
        encoding = self.target.encoding or "utf-8"
        self.target.write(escaped(text).encode(encoding, "backslashreplace").decode(encoding))
        return len(text)

    def flush(self) -> None:
        self.target.flush()

    def isatty(self) -> bool:
        return self.target.isatty()

    def close(self) -> None:
        """Nothing: the target is not this stream's to flush or close when it is collected."""


@contextmanager
def escaping() -> Iterator[None]:
    """Escape whatever the block prints."""
    out: Any = sys.stdout and _EscapingStream(sys.stdout)
    err: Any = sys.stderr and _EscapingStream(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        yield


def unescaped(stream: Any) -> Any:
    """The stream behind `sys.stdout` or `sys.stderr`, for what must control the terminal."""
    while isinstance(stream, _EscapingStream):
        stream = stream.target
    return stream


def write_data(lines: Iterable[str]) -> None:
    """Print results as they come. A file or a pipe gets them exactly, in UTF-8."""
    exact = not sys.stdout.isatty()
    stream: Any = unescaped(sys.stdout).buffer if exact else sys.stdout
    for line in lines:
        stream.write(line.encode(errors="surrogateescape") if exact else line)
        stream.flush()

"""The addresses of network streams, which often hold a password."""

import re
from dataclasses import dataclass, field

_SCHEME = re.compile(r"(rtsps?|rtmps?|https?)://", re.IGNORECASE)
# The second form is for a password with a slash in it; digits alone after the colon are a port.
_USER = re.compile(r"(?<=://)([^/]*@|[^/:\[]*:(?!\d+/).*@)")
_SECRET = re.compile(
    r"([?&;_/][\w.-]*?(?:pass|pwd|pas\b|token|secret|sig|auth|key|credential)[\w.-]*=)[^&;]*",
    re.IGNORECASE,
)


def is_url(text: str) -> bool:
    return bool(_SCHEME.match(text))


@dataclass(frozen=True)
class Url:
    """A stream's address. As text, it comes without its user, password and access tokens."""

    address: str = field(repr=False)

    def __str__(self) -> str:
        return _SECRET.sub(r"\1***", _USER.sub("", self.address, count=1))

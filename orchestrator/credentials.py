"""Keep credentials out of everything that is shown or stored."""

import re

_PASSWORD = re.compile(r"(?<=://)[^/\s]*@|(?<=://)[^/\s:]*:\S*@")
_SECRET_QUERY = re.compile(r"(?i)([?&][\w-]*(?:password|passwd|pwd|token|secret|key|sig\w*)=)[^&\s'\"]*")


def redact(text: str) -> str:
    """The text without the credentials of any URI in it."""
    return _SECRET_QUERY.sub(r"\1***", _PASSWORD.sub("***@", text))

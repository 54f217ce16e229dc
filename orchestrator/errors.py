"""Errors that are shown as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, row or key, and the cure."""


class SweepError(RuntimeError):
    """The sweep stopped without a result."""


def nearest(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the closest known name, or lists the names when none is close."""
    names = [str(each) for each in known]
    folded = {each.casefold(): each for each in names}
    if close := get_close_matches(str(name).casefold(), folded, n=1):
        return f"Did you mean {folded[close[0]]!r}?"
    return f"Choose from: {', '.join(names[:30]) or '(none)'}{', ...' if len(names) > 30 else ''}."


class Interrupted(BaseException):
    """A signal has asked the sweep to stop. Not a KeyboardInterrupt, which training scripts often catch."""

    requested = False

    @classmethod
    def raise_if_requested(cls) -> None:
        """For when a bare `except` or a destructor has swallowed the first one."""
        if cls.requested:
            raise cls

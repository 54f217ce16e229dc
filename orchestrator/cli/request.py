"""What `sweep` and `check` share: from arguments to a prepared sweep."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from orchestrator.driver.config import gather_options, read_config
from orchestrator.driver.prepare import Sweep, prepare
from orchestrator.driver.target import installed_methods
from orchestrator.errors import InputError


def prepared(method: str | None, given: dict[str, Any]) -> Sweep:
    method = method or (read_config(given["config"])[0] if given["config"] else None)
    if method is None:
        raise InputError(f"Name what to tune: {', '.join(installed_methods())}, or your own FILE.py:FUNCTION.")
    return prepare(method, gather_options(given, "the command line"))


@contextmanager
def output_aside() -> Iterator[None]:
    """Send whatever the user's code prints to standard error, so that standard output holds the result alone."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)

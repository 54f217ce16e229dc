"""End the processes of a private cluster, and no others."""

import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import psutil


def end_cluster(leader: int, scratch: Path) -> None:
    """Kill what the host process started, orphans included: all in its POSIX session, and their descendants.

    Everything worth keeping is on disk by now, so Ray's slower, orderly shutdown has nothing to add.
    """
    for _ in range(50):  # a process may start another just as it is killed
        found = set()
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if os.getsid(pid) == leader:
                    found.update([process := psutil.Process(pid), *process.children(recursive=True)])
        alive = False
        for process in found:
            with suppress(psutil.Error):
                if process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                    process.send_signal(signal.SIGKILL)
                    alive = True
        if not alive:
            break
    shutil.rmtree(scratch, ignore_errors=True)

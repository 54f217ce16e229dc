"""Keep the disk in bounds: checkpoints that nothing will resume, and the cache."""

import fcntl
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.home import stages_folder
from orchestrator.record.state import State
from orchestrator.trial import Context

_LOCK = "in-use.lock"
_KEPT = (".gitignore", _LOCK)


def delete_checkpoints(state: State, context: Context, trials: Iterable[int]) -> None:
    """Of those among these trials that were pruned, diverged or failed."""
    busy = {job.trial for job in state.open.values()}
    for trial in (state.trials[number] for number in trials if number not in busy):
        for (replicate, fold), training in trial.trainings.items():
            if trial.pruned or training.outcome in ("diverged", "failed"):
                shutil.rmtree(context.checkpoint_folder(trial.id, trial.params, replicate, fold), ignore_errors=True)


def trim_stages(cache: Path, limit: int, spare: Collection[str] = ()) -> None:
    """Delete the stages that have gone unused the longest, but for those whose keys begin with one in `spare`."""
    entries = []
    for file in stages_folder(cache).glob("[!.]*"):
        with suppress(FileNotFoundError):  # another sweep may be trimming too
            entries += [] if file.suffix else [(file.stat(), file)]
    excess = sum(status.st_size for status, _ in entries) - limit
    for status, file in sorted(entries, key=lambda entry: entry[0].st_mtime_ns):
        if excess > 0 and not file.name.startswith(tuple(spare)):
            file.unlink(missing_ok=True)
            excess -= status.st_size


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@contextmanager
def in_use(cache: Path) -> Iterator[None]:
    """Workers cannot decode data again, so the cache must not be cleared under them."""
    with (cache / _LOCK).open("a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield


def clear(cache: Path) -> None:
    with (cache / _LOCK).open("a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"A sweep is using {cache}. Clear it once that has ended.") from None
        for entry in cache.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
            elif entry.name not in _KEPT:
                entry.unlink()

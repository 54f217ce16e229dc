"""The process that follows a record and writes it to MLflow."""

import os
import select
import sys
import time
from pathlib import Path

from filelock import FileLock

from orchestrator.record.log import Reader
from orchestrator.record.state import State
from orchestrator.report.link import Link, read_link
from orchestrator.tracking.runs import sweep_run, trial_runs
from orchestrator.tracking.store import Store
from orchestrator.tracking.uri import redact

_PASS_SECONDS = 1.0
_RETRY_SECONDS = 5.0


class Mirror:
    def __init__(self, folder: Path, uri: str) -> None:
        self._folder, self._uri = folder, uri
        self._reader = Reader(folder)
        earlier = read_link(folder)
        self._link = earlier if earlier and earlier.tracking_uri == redact(uri) else Link(tracking_uri=redact(uri))
        self._store: Store | None = None
        self._written: dict[int, tuple[int, bool, str]] = {}

    def update(self, *, last: bool) -> bool:
        """Write what has changed. After a failure, what MLflow holds is read again before anything is added."""
        try:
            if state := self._reader.catch_up():
                if last and state.status == "running":
                    state.abandon()
                self._write(state)
            self._note(offset=self._reader.offset, error=None)
        except Exception as error:
            self._store = None
            self._note(offset=0, error=redact(str(error).strip().partition("\n")[0])[:300] or type(error).__name__)
        return self._store is not None

    def _write(self, state: State) -> None:
        if self._store is None or self._store.sweep != state.id:
            self._store, self._written = Store(self._uri, state.definition.name, state.id), {}
        # The sweep's run is closed last, so that a finished one is a complete one.
        parent = sweep_run(state)
        run_id = self._store.write(parent, close=False)
        self._note(run_id=run_id, experiment_id=self._store.experiment)
        noted = time.monotonic()
        for trial in state.trials:
            version = (trial.revision, state.trial_state(trial) == "running", state.status)
            if self._written.get(trial.id) != version:
                for run in trial_runs(state, trial):
                    self._store.write(run)
                self._written[trial.id] = version
            if time.monotonic() - noted > _RETRY_SECONDS:
                self._link.save(self._folder)  # the sign of progress that the driver looks for
                noted = time.monotonic()
        self._store.write(parent)

    def _note(self, **changes: object) -> None:
        if (link := self._link.model_copy(update=changes)) != self._link:
            self._link = link
            link.save(self._folder)


def main(folder: Path) -> None:
    def driver_is_gone(within: float) -> bool:
        return bool(select.select([sys.stdin], [], [], max(0, within))[0])

    with FileLock(folder / "mlflow.lock"):  # a killed driver's mirror may still be closing its runs
        mirror = Mirror(folder, os.environ["MLFLOW_TRACKING_URI"])
        pause = 0.0
        while not driver_is_gone(within=pause):
            began = time.monotonic()
            pause = (_PASS_SECONDS if mirror.update(last=False) else _RETRY_SECONDS) - (time.monotonic() - began)
        mirror.update(last=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    os._exit(0)  # tearing MLflow down takes longer than the last pass

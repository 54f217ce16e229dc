"""Make MLflow's runs match the wanted ones, however much of them an earlier mirror wrote."""

import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag

from orchestrator.home import sweeps_home
from orchestrator.record.events import Metrics
from orchestrator.tracking.names import LONGEST_VALUE, mlflow_key, mlflow_value
from orchestrator.tracking.runs import Run
from orchestrator.tracking.transactions import transaction
from orchestrator.tracking.uri import is_server, sqlite_file

_OURS = "orchestrator."
_SWEEP, _KEY, _WRITTEN = f"{_OURS}sweep", f"{_OURS}key", f"{_OURS}written"
_PARENT = "mlflow.parentRunId"
_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}  # else the UI opens its pages for chat models
_ONE_BATCH = 100  # of parameters; ten times as many entries in all


@dataclass
class _Held:
    """What MLflow holds of a run. The count and the digests come from one tag, which is written last."""

    id: str
    status: str
    points: int = 0
    curve: str = ""  # a digest of those points
    rest: str = ""
    tags: Set[str] = frozenset()


class Store:
    def __init__(self, uri: str, method: str, sweep: str) -> None:
        self.sweep = sweep
        self._client = connect(uri)
        self.experiment = self._experiment(method, uri)
        self._held = dict(self._recover())

    def write(self, runs: Iterable[Run], *, close: bool = True) -> None:
        """A parent comes before its children. After an error this object is out of date, and must be dropped."""
        with transaction(self._client):
            for run in runs:
                self._write(run, close)

    def run_id(self, key: str) -> str:
        return self._held[key].id

    def _write(self, run: Run, close: bool) -> None:
        held = self._held.get(run.key)
        # MLflow cannot take a point back, so a run is replaced when its curve has changed: by more seeds after a
        # larger limit, or by a restart from epoch 0 that went differently.
        if held and held.points and run.curve is not None and _digest(run.curve[: held.points]) != held.curve:
            if run.status == "RUNNING":
                return
            self._client.delete_run(held.id)
            held = None
        tags = {key: value[:LONGEST_VALUE] for key, value in run.tags.items()}
        if run.parent:
            tags[_PARENT] = self._held[run.parent].id
        rest = _digest([tags, run.summary, run.files])
        if held is None:
            first = tags | {_SWEEP: self.sweep, _KEY: run.key}
            created = self._client.create_run(self.experiment, _milliseconds(run.began), first, run.name[:250])
            held = self._held[run.key] = _Held(created.info.run_id, "RUNNING")
            tags = {}
        for name in held.tags - {*run.tags, _SWEEP, _KEY, _WRITTEN}:  # such as the error of a trial since mended
            self._client.delete_tag(held.id, name)
        held.tags = {name for name in run.tags if name.startswith(_OURS)}
        if rest != held.rest or len(run.curve or ()) > held.points:
            self._log(run, held, tags if rest != held.rest else {}, rest)
        if held.status != run.status and (close or run.status == "RUNNING"):
            self._client.set_terminated(held.id, run.status, _milliseconds(run.updated))
            held.status = run.status

    def _log(self, run: Run, held: _Held, tags: dict[str, str], rest: str) -> None:
        """Safe to repeat: MLflow ignores a point that it has, with the same step and time."""
        metrics: list[Metric] = []
        points, curve, files = held.points, held.curve, {}
        if run.curve is not None:
            for step in range(held.points, len(run.curve)):
                metrics += _metrics(run.curve[step], run.times[step], step)
            points, curve = len(run.curve), _digest(run.curve)
        if rest != held.rest:
            metrics += _metrics(run.summary, run.updated, 0)
            files = dict(run.files)
        params = []
        if not held.rest:
            whole = {name: mlflow_value(value) for name, value in run.params.items()}
            fitted = {mlflow_key(name): value[:LONGEST_VALUE] for name, value in whole.items()}
            params = [Param(*each) for each in fitted.items()]
            if fitted != whole:
                files["params.json"] = json.dumps(run.params, indent=2)
        for name, text in files.items():
            self._client.log_text(held.id, text, name)
        changed = [RunTag(*each) for each in tags.items()]
        if len(params) > _ONE_BATCH or len(metrics) + len(params) + len(changed) >= 10 * _ONE_BATCH:
            self._client.log_batch(held.id, metrics, params, synchronous=True)
            metrics, params = [], []
        changed.append(RunTag(_WRITTEN, f"{points}:{curve}:{rest}"))
        self._client.log_batch(held.id, metrics, params, changed, synchronous=True)
        held.points, held.curve, held.rest = points, curve, rest

    def _recover(self) -> Iterator[tuple[str, _Held]]:
        token = None
        while True:
            page = self._client.search_runs([self.experiment], f"tags.`{_SWEEP}` = '{self.sweep}'", page_token=token)
            for run in page:
                points, curve, rest = run.data.tags.get(_WRITTEN, "0::").split(":")
                tags = {name for name in run.data.tags if name.startswith(_OURS)}
                yield run.data.tags[_KEY], _Held(run.info.run_id, run.info.status, int(points), curve, rest, tags)
            if not (token := page.token):
                return

    def _experiment(self, method: str, uri: str) -> str:
        file = sqlite_file(uri)
        # Left to itself, MLflow puts a database's artifacts under whichever folder the process is in.
        artifacts = None if is_server(uri) else ((file.parent if file else sweeps_home()) / "mlflow-artifacts").as_uri()
        name, numbers = method, count(2)
        while True:
            if (found := self._client.get_experiment_by_name(name)) is None:
                try:
                    return self._client.create_experiment(name, artifacts, _EXPERIMENT_TAGS)
                except Exception:
                    if (found := self._client.get_experiment_by_name(name)) is None:  # unless another sweep just did
                        raise
            if found.lifecycle_stage == "active":
                return found.experiment_id
            name = f"{method} ({next(numbers)})"  # a deleted experiment keeps its name


def connect(uri: str) -> MlflowClient:
    """A new SQLite store is built aside and under a lock: MLflow survives neither a rival nor a kill meanwhile."""
    if (file := sqlite_file(uri)) and not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{file}.lock"):
            if not file.exists():
                draft = Path(f"{file}.new")
                for leftover in (draft, Path(f"{draft}-journal")):
                    leftover.unlink(missing_ok=True)
                MlflowClient(f"sqlite:///{draft}").search_experiments(max_results=1)
                draft.replace(file)
    return MlflowClient(uri)


def _metrics(values: Metrics, at: float, step: int) -> list[Metric]:
    # MLflow stores infinity as the largest float, which would then sort as the best score.
    return [
        Metric(mlflow_key(name), value if math.isfinite(value) else math.nan, _milliseconds(at), step)
        for name, value in values.items()
    ]


def _milliseconds(seconds: float) -> int:
    return int(seconds * 1000)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]

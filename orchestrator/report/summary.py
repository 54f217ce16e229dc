"""`summary.json` and `trials.csv`."""

import csv
import io
import json
import math
from pathlib import Path
from typing import Any

from orchestrator.files import write_text
from orchestrator.record.events import FORMAT
from orchestrator.record.state import State
from orchestrator.record.trials import Spread, Trial
from orchestrator.report.link import read_link
from orchestrator.report.savings import savings

_TRIAL_COLUMNS = ("trial", "state", "value", "sd", "epochs", "seeds")


def summary_of(state: State, folder: Path | None = None, *, shareable: bool = False) -> dict[str, Any]:
    """With `shareable`, without subject ids and without error messages, which may quote the data."""
    data, link = state.data, read_link(folder) if folder else None
    summary = {
        "format": FORMAT,
        "status": state.status,
        "method": state.definition.name,
        "metric": state.definition.metric,
        "mode": state.definition.mode,
        "simulated": bool(data and data.simulated),
        "epochs_trained": state.epochs.total(),
        "epochs": {purpose: state.epochs[purpose] for purpose in ("search", "probe", "stages", "confirm")},
        "saved": savings(state),
        "seconds": round(state.seconds(), 3),
        "best": best_of(state),
        "trials": [_trial(state, trial, shareable) for trial in state.trials],
        "data": data.model_dump(include={"rows", "left_out", "labels"}) if data else None,
        "test_openings": state.test_openings,
        "code_changes": state.code_changes,
        "unresumable": state.unresumable,
        "provenance": state.provenance,
    }
    if not shareable:
        summary |= {
            "reason": state.stopped.reason if state.stopped else "",
            "folder": str(folder) if folder else None,
            "split": data.split if data else None,
            "mlflow": link.model_dump(include={"tracking_uri", "experiment_id", "run_id"}) if link else None,
        }
    return _strict(summary)


def best_of(state: State) -> dict[str, Any] | None:
    """The winner, once it is fixed. Validation scores are those that it was selected on."""
    if state.chosen is None or (trial := state.trials[state.chosen.trial]).fault:
        return None
    metric, members = state.definition.metric, state.chosen.members
    metrics = trial.summary(members)
    if metric not in metrics:
        return None
    return _strict(
        {
            "trial": trial.id,
            "params": trial.params,
            "validation": vars(metrics[metric]) | {"selected_on": True},
            "search": vars(trial.summary()[metric]),
            "confirmed": bool(state.definition.confirm),
            "metrics": {name: vars(each) for name, each in metrics.items()},
            "selected_epochs": [trial.selected_epoch(each) for group in trial.groups(members) for each in group],
            "test": state.tested.test if state.tested else None,
            "model": "model" if state.tested and state.tested.exported else None,
        }
    )


def trial_score(state: State, trial: Trial) -> Spread | None:
    return None if trial.fault else trial.summary().get(state.definition.metric)


def _trial(state: State, trial: Trial, shareable: bool) -> dict[str, Any]:
    metrics = {} if trial.fault else trial.summary()
    score = metrics.get(state.definition.metric)
    entry = {
        "trial": trial.id,
        "params": trial.params,
        "state": state.trial_state(trial),
        "epochs": trial.epochs,
        "seeds": len({replicate for replicate, _ in trial.trainings if replicate < state.definition.seeds}),
        "value": score.mean if score else None,
        "sd": score.sd if score else None,
        "metrics": {name: each.mean for name, each in metrics.items()},
    }
    return entry | ({"error": str(trial.failure)} if trial.failure and not shareable else {})


def trial_rows(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """One flat row a trial. A parameter or metric is named as it is, unless that name is taken."""
    taken = {*_TRIAL_COLUMNS, *(name for trial in summary["trials"] for name in trial["params"])}
    return [
        {name: trial[name] for name in _TRIAL_COLUMNS}
        | {f"params.{name}" if name in _TRIAL_COLUMNS else name: value for name, value in trial["params"].items()}
        | {f"metrics.{name}" if name in taken else name: value for name, value in trial["metrics"].items()}
        for trial in summary["trials"]
    ]


def write_summary(state: State, folder: Path) -> dict[str, Any]:
    summary = summary_of(state, folder)
    rows = trial_rows(summary)
    columns = list(dict.fromkeys([*_TRIAL_COLUMNS, *(name for row in rows for name in row)]))
    table = io.StringIO()
    csv.writer(table).writerows([map(_cell, columns), *([_cell(row.get(name)) for name in columns] for row in rows)])
    write_text(folder / "trials.csv", table.getvalue())
    write_text(folder / "summary.json", json.dumps(summary, indent=2) + "\n")
    return summary


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    if isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return json.dumps(value) if isinstance(value, list | dict) else value


def _strict(value: Any) -> Any:
    """JSON has no NaN: undefined is null."""
    if isinstance(value, dict):
        return {key: _strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

"""A finished sweep, in words."""

import json
import shlex
from collections import Counter
from pathlib import Path
from typing import Any

from orchestrator.cli.plan import shown_path
from orchestrator.home import sweeps_home
from orchestrator.report.words import counted, duration, score
from orchestrator.tracking.uri import is_server, sqlite_file


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def show_result(summary: dict[str, Any]) -> None:
    best, metric, folder = summary["best"], summary["metric"], Path(summary["folder"])
    states = ", ".join(f"{count} {name}" for name, count in Counter(t["state"] for t in summary["trials"]).items())
    lines = [
        "",
        f"Finished {counted(len(summary['trials']), 'configuration')} ({states}) in {duration(summary['seconds'])}, "
        f"{counted(summary['epochs_trained'], 'epoch')} in all. {summary['reason']}".rstrip(),
        *_savings(summary["saved"]),
        f"Best: trial {best['trial']}" + (", on simulated data" if summary["simulated"] else ""),
        *(f"  {name}: {_value(value)}" for name, value in best["params"].items()),
    ]
    validation = best["validation"]
    seeds = counted(validation["n"], "fresh seed" if best["confirmed"] else "seed")
    line = f"Validation {metric} (selected on): {score(validation['mean'], validation['sd'])} over {seeds}"
    lines.append(line + (f"; {score(best['search']['mean'])} in the search" if best["confirmed"] else ""))
    for name, each in (best["test"] or {}).items():
        interval = "" if each["low"] is None else f" (95% interval {score(each['low'])} to {score(each['high'])})"
        lines.append(f"Test {name}: {score(each['mean'], each['sd'])}{interval}")
    if summary["test_openings"] > 1:
        lines.append(f"This sweep has opened the test part {summary['test_openings']} times.")
    lines.append(f"Results: {shown_path(folder)}" + (", with the winner in model/" if best["model"] else ""))
    if (mlflow := summary["mlflow"]) and mlflow["run_id"]:
        uri = mlflow["tracking_uri"]
        if is_server(uri):
            lines.append(f"MLflow: {uri.rstrip('/')}/#/experiments/{mlflow['experiment_id']}/runs/{mlflow['run_id']}")
        else:
            usual = sqlite_file(uri) == sweeps_home() / "mlflow.db"
            lines.append("MLflow: python -m orchestrator ui" + ("" if usual else f" {shlex.quote(shown_path(folder))}"))
    print(*lines, sep="\n")


def _savings(saved: dict[str, Any]) -> list[str]:
    stages = duration(saved["stage_seconds"])
    if saved["stage_epochs"]:
        stages = f"{counted(saved['stage_epochs'], 'epoch')} ({stages})"
    parts = {
        f"{counted(saved['pruning_epochs'], 'epoch')} by pruning": saved["pruning_epochs"],
        f"{counted(saved['seed_epochs'], 'epoch')} by giving seeds to contenders only": saved["seed_epochs"],
        f"{stages} by reusing stages": saved["stage_epochs"] or saved["stage_seconds"] >= 1,
    }
    return [f"Saved {', '.join(part for part, some in parts.items() if some)}."] if any(parts.values()) else []


def _value(value: Any) -> str:
    text = value if isinstance(value, str) and value.isprintable() else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 100 else f"{text[:100]}... (whole in summary.json)"

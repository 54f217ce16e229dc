from contextlib import nullcontext
from typing import Any

from orchestrator.cli.progress import watching
from orchestrator.cli.request import output_aside, prepared
from orchestrator.cli.result import show_json, show_result
from orchestrator.driver.loop import run_sweep
from orchestrator.errors import Interrupted, SweepError


def run(method: str | None, json: bool, **given: Any) -> None:
    sweep = None
    try:
        with output_aside() if json else nullcontext():
            sweep = prepared(method, given)
            with watching(sweep) as watch:
                summary = run_sweep(sweep, watch)
    except Interrupted:
        if json and sweep and (written := sweep.folder / "summary.json").exists():
            print(written.read_text(), end="")
        raise
    if json:
        show_json(summary)
    if summary["status"] != "finished":
        raise SweepError(summary["reason"])
    if not json:
        show_result(summary)

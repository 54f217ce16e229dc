from typing import Any

from orchestrator.cli.plan import plan_lines
from orchestrator.cli.request import output_aside, prepared
from orchestrator.cli.result import show_json
from orchestrator.driver.continuation import opening_events
from orchestrator.record.log import Reader


def run(method: str | None, json: bool, **given: Any) -> None:
    with output_aside():
        sweep = prepared(method, given)
        state = Reader(sweep.folder).catch_up()
        opening_events(sweep, state)  # refuses what `sweep` would
        lines = plan_lines(sweep)
        declared = sweep.target.method
        if declared.check and sweep.cohort:
            first = sweep.space.build(lambda _, dimension: dimension.first_guess or dimension.coordinate(0))
            train = sweep.cohort.development.parts(0, sweep.definition.folds)[0]
            lines.append(f"Model: {declared.check(declared.complete(first.params), train)}")
    if json:
        show_json({"folder": str(sweep.folder), "definition": sweep.definition.model_dump(), "plan": lines})
    else:
        print(*lines, "The checks passed. Nothing was trained.", sep="\n")

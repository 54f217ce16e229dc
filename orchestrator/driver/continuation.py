"""Decide whether a folder's record may be continued by this command."""

import math
import shutil
import uuid

from orchestrator.driver.prepare import Sweep
from orchestrator.errors import InputError
from orchestrator.record.events import CodeChanged, Data, Defined, Definition
from orchestrator.record.log import RECORD
from orchestrator.record.state import State
from orchestrator.report.words import short

_OUTPUTS = ("model", "checkpoints", "logs", "summary.json", "trials.csv")


def opening_events(sweep: Sweep, state: State | None) -> list[Defined | CodeChanged]:
    """What the record needs before this command can go on with it. Raises InputError if it may not."""
    if state is None:
        if clash := next((name for name in _OUTPUTS if (sweep.folder / name).exists()), None):
            raise InputError(f"{sweep.folder} has a {clash!r} of its own and no {RECORD}. Give another --out.")
        return [_defined(sweep)]
    if differences := _differences(state.definition, sweep.definition):
        if not state.succeeded:
            return [_defined(sweep)]
        raise InputError(
            f"{sweep.folder} holds a sweep with another definition: {'; '.join(differences)}. "
            "Go back to that to continue it, or give another --out to start a new sweep."
        )
    code = sweep.target.code
    if not (changed := sorted(name for name in {*code, *state.code} if code.get(name) != state.code.get(name))):
        return []
    if state.succeeded and not sweep.options.accept_code_change:
        raise InputError(
            f"The code has changed since {sweep.folder} was last run: {', '.join(changed[:8])}. "
            "Add --accept-code-change if the results so far still hold, or give another --out to start a new sweep."
        )
    return [CodeChanged(code=code)]


def clear_replaced(sweep: Sweep) -> None:
    """A new definition numbers its trials from 0 again, and must not find the old one's files."""
    shutil.rmtree(sweep.folder / "checkpoints", ignore_errors=True)


def has_more_to_do(sweep: Sweep, state: State) -> bool:
    old, new = state.limits.model_dump(), sweep.limits.model_dump()
    return state.status != "finished" or any((new[name] or math.inf) > (old[name] or math.inf) for name in old)


def _defined(sweep: Sweep) -> Defined:
    data = Data.model_validate(sweep.cohort, from_attributes=True) if sweep.cohort else None
    return Defined(
        id=uuid.uuid4().hex, definition=sweep.definition, code=sweep.target.code, data=data, history=sweep.history
    )


def _differences(old: Definition, new: Definition) -> list[str]:
    found = []
    for name in Definition.model_fields:
        before, now = getattr(old, name), getattr(new, name)
        if before == now:
            continue
        if name == "data":
            found.append("the data is different")
        elif name == "warm_start":
            found.append("the warm start is different")
        elif name == "space":
            keys = dict.fromkeys(key for branch in before + now for key in branch)
            changed = [key for key in keys if [b.get(key) for b in before] != [b.get(key) for b in now]]
            found.append(f"the space differs in {', '.join(changed[:8])}")
        else:
            found.append(f"{name.replace('_', '-')} was {short(before)} and is now {short(now)}")
    return found

"""What a warm start takes from an earlier sweep."""

from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.record.events import History
from orchestrator.record.log import RECORD, read_state
from orchestrator.record.state import State
from orchestrator.record.trials import Trial

_MOST_KEPT = 150


def read_history(folder: Path, out: Path | None) -> tuple[str, History]:
    """The earlier sweep's id and history. If that sweep is gone, the one in `out` goes on with its own copy."""
    if not (folder / RECORD).exists() and out and (out / RECORD).exists():
        begun = read_state(out)
        if begun.definition.warm_start and begun.history:
            return begun.definition.warm_start, begun.history
    state = read_state(folder)
    history = history_of(state)
    if not history.configurations:
        raise InputError(f"--warm-start {folder}: that sweep has no result yet. Let it run, or leave the option out.")
    return state.id, history


def history_of(state: State) -> History:
    """Only the order of the configurations is kept, so new data or another metric does not put it out of scale."""

    def merit(trial: Trial) -> tuple[float, ...]:
        first = [training for (replicate, _), training in trial.trainings.items() if not replicate and training.best]
        if trial.fault:
            return (-1,)
        won = state.chosen is not None and state.chosen.trial == trial.id
        reached = sum(float("inf") if each.outcome == "complete" else len(each.best) for each in first)
        return won, len(first), reached, sum(each.best[-1] for each in first)

    known = [trial for trial in state.trials if trial.fault or any(each.best for each in trial.trainings.values())]
    known.sort(key=merit, reverse=True)
    best, rest = known[: _MOST_KEPT // 2], known[_MOST_KEPT // 2 :]
    kept = best + rest[:: 1 + 2 * len(rest) // _MOST_KEPT] if state.succeeded else []
    splits = [each.split for each in (state.history, state.data) if each]
    sides = {
        side: sorted({name for split in splits for name in split.get(side, ())}) for each in splits for side in each
    }
    return History(configurations=[trial.params for trial in kept], split=sides)

"""Tables for a terminal."""

from heapq import nlargest

from rich.console import Console
from rich.table import Column, Table

from orchestrator.record.state import State
from orchestrator.record.trials import Trial
from orchestrator.report.summary import trial_score
from orchestrator.report.words import label, score, searched_names

_STYLES = {"running": "cyan", "complete": "green", "diverged": "red", "failed": "red"}


def console(*, stderr: bool = False) -> Console:
    """Users' text is shown as it is, never read as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def leaderboard(state: State, rows: int) -> Table:
    """The trials that have got furthest and score best, and all that are running."""

    def merit(trial: Trial) -> tuple[float, ...]:
        first = trial.trainings.get((0, 0))
        if trial.fault or not first or not first.best:
            return (0, 0)
        scores = list(trial.scores(range(state.definition.seeds)).values())
        return (float("inf"), sum(scores) / len(scores)) if scores else (len(first.best), first.best[-1])

    running = {state.open[job].trial for job in state.running}
    shown = nlargest(rows, state.trials, key=lambda trial: (trial.id in running, merit(trial)))
    numbers = [Column(name, justify="right", no_wrap=True) for name in ("trial", "epochs", "seeds")]
    table = Table(
        numbers[0],
        Column("state", no_wrap=True),
        *numbers[1:],
        Column(f"validation {state.definition.metric}", no_wrap=True),
        Column("parameters", overflow="ellipsis", no_wrap=True, ratio=1),
        box=None,
        expand=True,
    )
    for trial in sorted(shown, key=merit, reverse=True):
        name, value = state.trial_state(trial), trial_score(state, trial)
        table.add_row(
            str(trial.id),
            name,
            str(trial.epochs),
            str(value.n) if value else "",
            score(value.mean, value.sd) if value else "",
            label(trial.params, searched_names(state)),
            style=_STYLES.get(name),
        )
    return table

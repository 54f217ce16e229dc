"""How much work a sweep is likely to be, and how far through it is."""

import math
from dataclasses import dataclass

from orchestrator.record.events import Definition, Limits
from orchestrator.record.state import State
from orchestrator.search.ladder import FINALISTS, LEADERS, REDUCTION, Level, fewest_promoted


@dataclass(frozen=True)
class Forecast:
    """Without stages. The search's figures are infinite when only a budget or the time will end it."""

    trials: float
    jobs: float
    search_epochs: float
    confirm_epochs: int


def forecast(definition: Definition, limits: Limits, levels: list[Level], size: float, length: int) -> Forecast:
    """For a space of `size` configurations and trainings of `length` epochs."""
    trials = climbing = min(size if size < 1e12 else math.inf, limits.trials or math.inf)
    folds = definition.folds
    confirm_jobs = int(min(trials, FINALISTS)) * definition.confirm * folds
    if trials == math.inf:
        return Forecast(trials, math.inf, math.inf, confirm_jobs * length)
    jobs, epochs, paid, folds_done = 0.0, 0.0, 0, 0
    for index, level in enumerate(levels):
        if index:
            climbing = min(climbing, max(climbing // REDUCTION, fewest_promoted(levels, index - 1)))
        cost = (level.epochs or length) * level.folds
        jobs += climbing * (level.folds - folds_done)
        epochs += climbing * (cost - paid)
        paid, folds_done = cost, 0 if level.epochs else level.folds
    more = (min(trials, LEADERS) if definition.prune else trials) * (definition.seeds - 1) * folds
    return Forecast(trials, jobs + more + confirm_jobs, epochs + more * length, confirm_jobs * length)


def fraction_done(state: State, expected: Forecast, now: float) -> float:
    """By whichever limit is nearest."""
    epochs = state.epochs.copy()
    epochs["confirm"] -= state.confirmed_earlier
    for job in state.open.values():
        training = state.trials[job.trial].trainings.get((job.replicate, job.fold))
        if training and training.job == job:
            epochs[job.purpose] += len(training.curve) - len(training.best)
    if not epochs["search"]:
        return 0.0
    searched = max(
        epochs["search"] / expected.search_epochs,
        state.spent / (state.limits.budget or math.inf),
        state.seconds(now) / (state.limits.seconds or math.inf),
        epochs["confirm"] > 0,
    )
    whole = epochs["search"] / min(1, searched or 1) + expected.confirm_epochs
    return min(0.99, (epochs["search"] + epochs["confirm"]) / whole)

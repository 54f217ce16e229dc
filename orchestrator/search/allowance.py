"""What jobs cost in epochs, and whether the limits leave room for them."""

import math

from orchestrator.record.events import Job
from orchestrator.record.state import State
from orchestrator.record.trials import Trial

PROBE_EPOCHS = 3
_PROBE_COST = 3 * PROBE_EPOCHS  # at most
_SMALLEST_PROBED_BUDGET = 60  # below this, restarting from 0 costs less than finding out whether it is needed
_MOST_RESERVED = 0.5  # of a limit, for finishing the leaders


class Allowance:
    """A view of one state at one moment."""

    def __init__(self, state: State, now: float, *, workers: int, trusted: bool) -> None:
        self._state, self._workers = state, workers
        self._elapsed = state.seconds(now)
        self.can_resume = not state.unresumable and (trusted or state.probed)
        affordable = (state.limits.budget or math.inf) >= _SMALLEST_PROBED_BUDGET
        self.should_probe = not (self.can_resume or state.unresumable) and affordable
        self._committed = sum(self._cost_of(job) for job in state.open.values())

    def cost(self, trial: Trial | None, replicate: int, fold: int, stop: int | None) -> int:
        """The most that it takes to bring a training to `stop`, after any job that is open on it."""
        training = trial.trainings.get((replicate, fold)) if trial else None
        end = stop or self._full_length
        if training is None:
            return end + self._state.stage_epochs
        if training.score(stop) is not None or (training.job and (training.job.stop or math.inf) >= end):
            return 0
        return end - (training.saved if self.can_resume else 0)

    def to_finish(self, trial: Trial | None, seeds: int) -> int:
        folds = range(self._state.definition.folds)
        return sum(self.cost(trial, replicate, fold, None) for replicate in range(seeds) for fold in folds)

    def fits(self, cost: int, *, owed: int = 0, wanted: int = 0) -> bool:
        """Whether `cost` leaves room for the epochs that are `owed`, and as far as is sensible for those `wanted`."""
        state, limits = self._state, self._state.limits
        if limits.budget is not None:
            reserve = max(owed, min(wanted, _MOST_RESERVED * limits.budget))
            probe = _PROBE_COST if self.should_probe and state.definition.prune and state.definition.epochs else 0
            if state.spent + self._committed + cost + reserve + probe > limits.budget:
                return False
        if limits.seconds is not None:
            pace = state.search_seconds / max(1, state.spent) / self._workers
            return self._elapsed + min(wanted * pace, _MOST_RESERVED * limits.seconds) < limits.seconds
        return True

    @property
    def _full_length(self) -> int:
        state = self._state
        if state.longest == 1 and not state.has_paused:
            return 1  # a function without epochs, whatever --epochs says
        return state.definition.epochs or max(1, state.longest)

    def _cost_of(self, job: Job) -> int:
        if job.purpose != "search":
            return _PROBE_COST if job.purpose == "probe" else 0
        training = self._state.trials[job.trial].trainings[job.replicate, job.fold]
        done = len(training.best) if job.resume else 0
        return (job.stop or self._full_length) - done + (0 if training.best else self._state.stage_epochs)

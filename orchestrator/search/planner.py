"""From the state, name the next job.

A sweep explores by pause-and-promote halving on one seed, trains its leaders to the end and on further seeds,
retrains the finalists on fresh seeds, fixes the winner, and only then tests it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from heapq import nlargest
from statistics import fmean

from orchestrator.record.events import Chosen, Event, Job, JobStarted, Proposed, Purpose
from orchestrator.record.state import State
from orchestrator.record.trials import Trial
from orchestrator.search.allowance import PROBE_EPOCHS, Allowance
from orchestrator.search.ladder import FINALISTS, LEADERS, REDUCTION, Standings, fewest_promoted, ladder
from orchestrator.search.ranking import ranked
from orchestrator.search.sampler import Sampler
from orchestrator.space import parse_space

_MOST_FAILURES = {False: 5, True: 20}  # in a row, by whether any job has ever succeeded


@dataclass(frozen=True)
class _Step:
    trial: Trial
    replicate: int
    fold: int
    stop: int | None


class Planner:
    """Follows one state. Everything that it keeps besides is a cache."""

    def __init__(self, state: State, *, first_rung: int = 1, trusted: bool = False) -> None:
        """A `trusted` trainable is resumed without a probe."""
        self.state = state
        self.levels = ladder(state.definition, first_rung)
        self._trusted = trusted
        self._standings = Standings(self.levels)
        self._sampler = Sampler(parse_space(state.definition.space, "the record", checked=False), self._standings)

    def plan(self, now: float, workers: int = 1) -> list[Event]:
        """Events to record, of which the last starts a job. Empty means wait, or, with nothing running, the end."""
        state = self.state
        if state.blocked or self.keeps_failing():
            return []
        self._allowance = Allowance(state, now, workers=workers, trusted=self._trusted)
        for job in state.open.values():
            if job.id not in state.running and (again := self._again(job)):
                return again
        if found := (self._search() if state.definition.prune else self._search_unpruned()):
            return found
        if any(job.purpose != "confirm" for job in state.open.values()):
            return []
        return self._conclude()

    def keeps_failing(self) -> bool:
        return self.state.failures_in_a_row >= _MOST_FAILURES[self.state.succeeded] + self.state.retried

    def is_exhausted(self) -> bool:
        return self._sampler.is_exhausted(self.state)

    def _search(self) -> list[Event]:
        state, allowance = self.state, self._allowance
        alive = [trial for trial in state.trials if not trial.fault]
        leaders = self._leaders(alive) if state.limits.budget or state.limits.seconds else []
        # However small the limits, one configuration is trained to the end.
        owed = allowance.to_finish(leaders[0] if leaders else None, 1)
        wanted = sum(allowance.to_finish(trial, state.definition.seeds) for trial in leaders)

        def affordable(steps: Iterable[_Step], wanted: int) -> list[Event]:
            for step in steps:
                cost = allowance.cost(step.trial, step.replicate, step.fold, step.stop)
                if allowance.fits(cost, owed=owed, wanted=wanted) and (found := self._start(step)):
                    return found
            return []

        if found := affordable(self._promotions(alive), wanted):
            return found
        first = self.levels[0]
        cost = allowance.cost(None, 0, 0, first.epochs)
        fits = allowance.fits(cost, owed=owed if leaders or first.epochs else 0, wanted=wanted)
        if (fits or not state.trials) and (found := self._propose(first.epochs)):
            return found

        if found := affordable(self._last_promotions(alive), wanted):
            return found
        if any(job.stop or not self._standings(state.trials[job.trial]) for job in self._searching()):
            return []  # the leaders are not known yet
        leaders = self._leaders(alive)
        if not leaders:
            unstarted = (step for trial in alive for step in self._climb(trial))
            return self._first(unstarted) if not self._searching() else []
        if not any(self._is_complete(trial) for trial in alive) and (found := self._first(self._climb(leaders[0]))):
            return found
        climbs = [step for trial in leaders for step in self._climb(trial)]
        seeds = [step for trial in leaders if self._is_complete(trial) for step in self._all_seeds(trial)]
        return affordable(climbs + sorted(seeds, key=lambda step: step.replicate), 0)

    def _search_unpruned(self) -> list[Event]:
        state, seeds = self.state, self.state.definition.seeds
        whole = seeds * state.definition.folds
        unfinished = [
            trial
            for trial in state.trials
            if not trial.fault
            and (len(trial.trainings) < whole or not all(t.outcome for t in trial.trainings.values()))
        ]
        if found := self._first(step for trial in unfinished for step in self._all_seeds(trial)):
            return found
        fits = self._allowance.fits(self._allowance.to_finish(None, seeds))
        return self._propose(None) if fits or not state.trials else []

    def _conclude(self) -> list[Event]:
        state, definition = self.state, self.state.definition
        finalists = ranked(state)[:FINALISTS]
        fresh = range(definition.seeds, definition.seeds + definition.confirm)
        steps = (step for trial in finalists for step in self._missing(trial, fresh, definition.folds, None))
        if found := self._first(steps, "confirm"):
            return found
        if state.open or not finalists:
            return []
        winner = max(finalists, key=lambda trial: fmean(trial.scores(fresh).values())) if fresh else finalists[0]
        members = tuple(fresh or winner.searched)
        test = JobStarted(job=Job(id=state.jobs, trial=winner.id, purpose="test", members=members))
        if state.chosen is None or (state.chosen.trial, state.chosen.members) != (winner.id, members):
            return [Chosen(trial=winner.id, members=members), test]
        return [] if state.tested else [test]

    def _promotions(self, alive: list[Trial]) -> Iterator[_Step]:
        """A trial climbs once it is in the top third of its level. The highest levels go first."""
        for level in reversed(range(len(self.levels) - 1)):
            yield from self._from_top(alive, level, least=0)
        for trial in alive:
            if not self._standings(trial):  # it is to be tried again, or was proposed just before a crash
                yield from self._climb(trial)

    def _last_promotions(self, alive: list[Trial]) -> Iterator[_Step]:
        """With no more trials to come, each level sends a few up even if it is small, once its results are in."""
        for level in range(len(self.levels) - 1):
            if any(len(self._standings(self.state.trials[job.trial])) <= level for job in self._searching()):
                return
            yield from self._from_top(alive, level, least=fewest_promoted(self.levels, level))

    def _from_top(self, alive: list[Trial], level: int, least: int) -> Iterator[_Step]:
        there = [trial for trial in alive if len(self._standings(trial)) > level]
        places = max(least, len(there) // REDUCTION)
        for trial in nlargest(places, there, key=lambda trial: self._standings(trial)[level]):
            if len(self._standings(trial)) == level + 1:
                yield from self._climb(trial)

    def _leaders(self, alive: list[Trial]) -> list[Trial]:
        """Those that have got furthest, or are on their way there; among those, the best mean over seeds."""
        seeds = range(self.state.definition.seeds)
        climbing = {job.trial for job in self._searching()}

        def merit(trial: Trial) -> tuple[int, bool, float]:
            scores = self._standings(trial)
            if self._is_complete(trial):
                return len(scores), True, fmean(trial.scores(seeds).values())
            return len(scores) + (trial.id in climbing), False, scores[-1]

        return nlargest(LEADERS, (trial for trial in alive if self._standings(trial)), key=merit)

    def _is_complete(self, trial: Trial) -> bool:
        return len(self._standings(trial)) == len(self.levels)

    def _searching(self) -> list[Job]:
        return [job for job in self.state.open.values() if job.purpose == "search"]

    def _climb(self, trial: Trial) -> Iterator[_Step]:
        if not self._is_complete(trial):
            level = self.levels[len(self._standings(trial))]
            yield from self._missing(trial, [0], level.folds, level.epochs)

    def _all_seeds(self, trial: Trial) -> Iterator[_Step]:
        return self._missing(trial, range(self.state.definition.seeds), self.state.definition.folds, None)

    @staticmethod
    def _missing(trial: Trial, replicates: Iterable[int], folds: int, stop: int | None) -> Iterator[_Step]:
        for replicate in replicates:
            for fold in range(folds):
                training = trial.trainings.get((replicate, fold))
                if training is None or (training.job is None and training.score(stop) is None):
                    yield _Step(trial, replicate, fold, stop)

    def _propose(self, stop: int | None) -> list[Event]:
        state, number = self.state, len(self.state.trials)
        if state.limits.trials is not None and number >= state.limits.trials:
            return []
        if (found := self._sampler.propose(state)) is None:
            return []
        job = Job(id=state.jobs, trial=number, stop=stop)
        return [Proposed(trial=number, params=found.params, point=found.point), JobStarted(job=job)]

    def _first(self, steps: Iterable[_Step], purpose: Purpose = "search") -> list[Event]:
        return next(filter(None, (self._start(step, purpose) for step in steps)), [])

    def _start(self, step: _Step, purpose: Purpose = "search") -> list[Event]:
        job = Job(
            id=self.state.jobs,
            trial=step.trial.id,
            purpose=purpose,
            replicate=step.replicate,
            fold=step.fold,
            stop=step.stop,
        )
        return self._launch(job)

    def _again(self, job: Job) -> list[Event]:
        return self._launch(job.model_copy(update={"attempt": job.attempt + 1}))

    def _launch(self, job: Job) -> list[Event]:
        """The job, or first the probe that says whether it may resume. Empty while that probe is running."""
        state, allowance = self.state, self._allowance
        training = state.trials[job.trial].trainings.get((job.replicate, job.fold))
        if job.purpose in ("probe", "test") or training is None:
            return [JobStarted(job=job)]
        if training.saved and allowance.should_probe:
            if any(other.purpose == "probe" for other in state.open.values()):
                return []
            return [JobStarted(job=Job(id=state.jobs, trial=job.trial, purpose="probe", stop=PROBE_EPOCHS))]
        return [JobStarted(job=job.model_copy(update={"resume": allowance.can_resume and training.saved > 0}))]

"""Propose configurations with Optuna, never the same one twice."""

import random
from collections.abc import Container, Iterator
from itertools import islice
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.storages import InMemoryStorage
from optuna.trial import FrozenTrial, TrialState, create_trial

from orchestrator.record.state import State
from orchestrator.record.trials import Trial
from orchestrator.search.ladder import Standings
from orchestrator.space import Choice, Configuration, Range, Space, identity

_MODEL_TRIES = 4
_RANDOM_TRIES = 30
_MOST_SHUFFLED = 20_000


class _History(InMemoryStorage):
    """Shows Optuna the record's trials. A study's own storage could not take back a score once a trial resumes."""

    trials: list[FrozenTrial]

    def get_all_trials(
        self, study_id: int, deepcopy: bool = True, states: Container[TrialState] | None = None
    ) -> list[FrozenTrial]:
        return [trial for trial in self.trials if states is None or trial.state in states]


class Sampler:
    """A proposal depends on the seed and the record alone, so a continued sweep proposes what an unbroken one would."""

    def __init__(self, space: Space, standings: Standings) -> None:
        self._space, self._standings = space, standings
        self._size = space.size
        self._axes = space.axes
        self._distributions = {axis: _distribution(dimension) for axis, dimension in self._axes.items()}
        self._history = _History()
        self._history.trials = []
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = optuna.create_study(storage=self._history, direction="maximize")
        optuna.logging.set_verbosity(verbosity)
        self._current = self._history.get_trial(self._history.create_new_trial(self._study._study_id))
        self._current.number = -1
        self._told: dict[int, tuple[list[float] | None, FrozenTrial]] = {}
        self._seen: set[Any] = set()
        self._grid: Iterator[Configuration] | None = None
        self._next_in_grid: Configuration | None = None

    def is_exhausted(self, state: State) -> bool:
        self._seen.update(identity(trial.params) for trial in state.trials[len(self._seen) :])
        if self._size == float("inf") or (len(self._space.branches) == 1 and len(self._seen) < self._size):
            return False
        return self._first_unseen(state) is None

    def propose(self, state: State) -> Configuration | None:
        """None when the space has nothing new."""
        if self.is_exhausted(state):
            return None
        kind, number = state.definition.sampler, len(state.trials)
        seeds = random.Random(f"{state.definition.seed}/{number}")
        if number == 0 and any(dimension.first_guess is not None for dimension in self._axes.values()):
            return self._ask(RandomSampler(seeds.getrandbits(32)), state, defaults=True)
        if kind != "grid":
            for attempt in range(_RANDOM_TRIES):
                seed = seeds.getrandbits(32)
                modelled = kind != "random" and attempt < _MODEL_TRIES
                found = self._ask(TPESampler(seed=seed) if modelled else RandomSampler(seed), state)
                if identity(found.params) not in self._seen:
                    return found
        return self._first_unseen(state) if self._size < float("inf") else None

    def _ask(self, sampler: BaseSampler, state: State, *, defaults: bool = False) -> Configuration:
        joint: dict[str, Any] = {}
        if isinstance(sampler, TPESampler):
            self._history.trials = [self._tell(trial) for trial in state.trials]
            self._study._thread_local.cached_all_trials = None
            shared = set.intersection(*(set(trial.point) for trial in state.trials)) if state.trials else ()
            space = {axis: self._distributions[axis] for axis in sorted(shared)}
            joint = sampler.sample_relative(self._study, self._current, space)

        def pick(axis: str, dimension: Choice | Range) -> float:
            if defaults and (guess := 0 if axis == "branch" else dimension.first_guess) is not None:
                return guess
            if axis in joint:
                return joint[axis]
            return sampler.sample_independent(self._study, self._current, axis, self._distributions[axis])

        return self._space.build(pick)

    def _tell(self, trial: Trial) -> FrozenTrial:
        """Optuna ranks complete trials first, then pruned ones by how far they got, and only then by score.

        So scores from different epochs are never compared, and a trial that diverged or failed comes last.
        """
        scores = None if trial.fault else self._standings(trial)
        if trial.id in self._told and self._told[trial.id][0] == scores:
            return self._told[trial.id][1]
        complete = scores is not None and len(scores) == len(self._standings.levels)
        told = create_trial(
            state=TrialState.COMPLETE if complete else TrialState.RUNNING if scores == [] else TrialState.PRUNED,
            value=scores[-1] if complete and scores else None,
            intermediate_values={len(scores): scores[-1]} if scores and not complete else {},
            params=trial.point,
            distributions={axis: self._distributions[axis] for axis in trial.point},
        )
        told.number = trial.id
        self._told[trial.id] = scores, told
        return told

    def _first_unseen(self, state: State) -> Configuration | None:
        """Optuna's grid samplers cannot be driven by ask and tell, and know nothing of conditions or unions."""
        if self._grid is None:
            self._grid = self._space.grid()
            # Shuffled, so that a grid cut short by a limit still spreads over every parameter.
            head = list(islice(self._grid, _MOST_SHUFFLED)) if self._size <= _MOST_SHUFFLED else []
            random.Random(state.definition.seed).shuffle(head)
            self._grid = iter(head) if head else self._grid
            self._next_in_grid = next(self._grid)
        while self._next_in_grid and identity(self._next_in_grid.params) in self._seen:
            self._next_in_grid = next(self._grid, None)
        return self._next_in_grid


def _distribution(dimension: Choice | Range) -> BaseDistribution:
    if isinstance(dimension, Choice):
        return CategoricalDistribution(range(len(dimension.values)))
    if dimension.int:
        return IntDistribution(int(dimension.low), int(dimension.high), dimension.log, int(dimension.step or 1))
    return FloatDistribution(dimension.low, dimension.high, dimension.log, dimension.step)

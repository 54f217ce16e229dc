"""What Optuna's trials show, cut down to what a Gaussian process can take."""

import math
from dataclasses import dataclass
from heapq import nlargest

import numpy as np
from optuna import Study
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

_MOST_POINTS = 256
_FEWEST_TRIALS = 8  # at `least_step` or beyond, for earlier scores to be left out


@dataclass(frozen=True)
class Observations:
    trials: list[FrozenTrial]  # the best first
    first_scores: np.ndarray  # of each trial
    owner: np.ndarray  # this and the rest have an entry for each point
    effort: np.ndarray  # the logarithm of the step, from 0 to at most 1
    score: np.ndarray  # signed so that more is better. Failure is minus infinity.


def is_scored(trial: FrozenTrial) -> bool:
    return bool(trial.intermediate_values) or trial.state in (TrialState.COMPLETE, TrialState.FAIL)


def observe(study: Study, least_step: int) -> Observations:
    sign = 1 if study.direction == StudyDirection.MAXIMIZE else -1
    trials = _telling(list(filter(is_scored, study.get_trials(deepcopy=False))), sign)
    curves = [_curve(trial, sign) for trial in trials]
    known = sorted({step for curve in curves for step in curve}) or [1]
    if sum(max(curve, default=0) >= least_step for curve in curves) < _FEWEST_TRIALS:
        least_step = 0
    for trial, curve in zip(trials, curves, strict=True):
        if trial.state == TrialState.FAIL:  # it counts at the step that it did not reach
            later = (step for step in known if step > max(curve, default=0) and step >= least_step)
            curve[next(later, known[-1])] = -math.inf
    points = [(index, *item) for index, curve in enumerate(curves) for item in curve.items() if item[0] >= least_step]
    owner, steps, scores = np.array(points).T
    effort = np.log(steps / known[0]) / max(math.log(known[-1] / known[0]), 1.0)
    return Observations(trials, np.array([curve[min(curve)] for curve in curves]), owner.astype(int), effort, scores)


def _curve(trial: FrozenTrial, sign: int) -> dict[int, float]:
    """Signed scores by steps trained, one for each doubling."""
    values = {step + (0 in trial.intermediate_values): value for step, value in trial.intermediate_values.items()}
    if not values and trial.value is not None:
        values = {1: trial.value}
    kept = {step.bit_length(): step for step in sorted(values)}.values()
    return {step: -math.inf if math.isnan(values[step]) else sign * values[step] for step in kept}


def _telling(trials: list[FrozenTrial], sign: int) -> list[FrozenTrial]:
    """The best, then the latest, then an even spread of the rest."""

    def merit(trial: FrozenTrial) -> tuple[float, float]:
        if trial.state == TrialState.FAIL:
            return -1, 0
        if (step := trial.last_step) is None:
            return 0, sign * (trial.value or 0)
        return step, sign * trial.intermediate_values[step]

    best, spread = nlargest(_MOST_POINTS // 2, trials, merit), trials[:: max(1, 4 * len(trials) // _MOST_POINTS)]
    chosen: dict[int, FrozenTrial] = {}
    points = 0
    for some, share in ((best, 0.5), (trials[::-1], 0.75), (spread, 1), (trials, 1)):
        for trial in some:
            if points >= share * _MOST_POINTS:
                break
            if trial.number not in chosen:
                chosen[trial.number] = trial
                points += max(1, min(len(trial.intermediate_values), ((trial.last_step or 0) + 1).bit_length()))
    return list(chosen.values())

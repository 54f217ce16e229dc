"""Order the configurations that have been trained to the end, allowing for the luck of their seeds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from orchestrator.record.trials import Trial


@dataclass(frozen=True)
class Estimate:
    trial: Trial
    mean: float
    seeds: int


@dataclass(frozen=True)
class Ranking:
    estimates: list[Estimate]  # best first
    noise: float | None  # the sd of one seed's score, once some trial has two

    def error(self, estimate: Estimate) -> float:
        return (self.noise or 0.0) / math.sqrt(estimate.seeds)


def rank(trials: Iterable[Trial]) -> Ranking:
    """By the mean less its standard error, so that one lucky seed does not outrank a steady mean.

    A seed may be kind to every configuration. Each is therefore measured against the first on the trials that have
    both, and a mean over several is put back on the scale of the first.
    """
    found = [(trial, trial.scores(range(trial.definition.seeds))) for trial in trials if not trial.fault]
    found = [(trial, scores) for trial, scores in found if 0 in scores]
    gaps: dict[int, list[float]] = {}
    for _, scores in found:
        for seed, score in scores.items():
            gaps.setdefault(seed, []).append(score - scores[0])
    # From one trial alone, a kind seed cannot be told from a lucky training.
    shift = {seed: fmean(each) * (1 - 1 / len(each)) if len(each) < len(found) else 0.0 for seed, each in gaps.items()}
    levelled = [[score - shift[seed] for seed, score in scores.items()] for _, scores in found]
    estimates = [Estimate(trial, fmean(each), len(each)) for (trial, _), each in zip(found, levelled, strict=True)]
    spare = sum(len(each) - 1 for each in levelled)
    # hypot, because squaring a score of 1e200 from a training that is blowing up would overflow.
    deviation = math.hypot(*(score - fmean(each) for each in levelled if len(each) > 1 for score in each))
    ranking = Ranking(estimates, deviation / math.sqrt(spare) if spare else None)
    unequal = len({each.seeds for each in estimates}) > 1
    estimates.sort(key=lambda each: (unequal * ranking.error(each) - each.mean, -each.mean, -each.seeds))
    return ranking

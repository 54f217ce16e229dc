"""The trainings that a trial lacks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from orchestrator.record.trials import Trial


@dataclass(frozen=True)
class Step:
    trial: Trial
    replicate: int
    fold: int
    stop: int | None


def missing(trial: Trial, replicates: Iterable[int], folds: int, stop: int | None = None) -> Iterator[Step]:
    """Those that have neither got as far as `stop` nor have a job open."""
    for replicate in replicates:
        for fold in range(folds):
            training = trial.trainings.get((replicate, fold))
            if training is None or (training.job is None and training.score(stop) is None):
                yield Step(trial, replicate, fold, stop)

"""Other libraries' searches, each through its own sampler and scheduler, at their defaults."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import Any, Protocol

import numpy as np
import optuna
from optuna.pruners import HyperbandPruner, MedianPruner, NopPruner
from optuna.samplers import GPSampler, RandomSampler, TPESampler
from optuna.trial import TrialState
from tasks import Params, Task

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Peer(Protocol):
    def start(self) -> tuple[Any, Params]: ...

    def goes_on(self, trial: Any, epoch: int, score: float) -> bool:
        """Takes the best score up to this epoch, counted from 1, or NaN if the training has diverged."""
        ...


@dataclass
class Optuna:
    task: Task
    study: optuna.Study

    def start(self) -> tuple[Any, Params]:
        trial = self.study.ask()
        for key, entry in self.task.space.items():
            suggest = trial.suggest_int if entry.get("int") else trial.suggest_float
            suggest(key, entry["low"], entry["high"], log=entry.get("log", False))
        return trial, trial.params

    def goes_on(self, trial: Any, epoch: int, score: float) -> bool:
        if math.isnan(score):
            self.study.tell(trial, state=TrialState.FAIL)
        elif epoch == (self.task.epochs or 1):
            self.study.tell(trial, score)
        else:
            return self._continues(trial, epoch, score)
        return False

    def _continues(self, trial: Any, epoch: int, score: float) -> bool:
        trial.report(score, epoch)
        if stop := trial.should_prune():
            self.study.tell(trial, state=TrialState.PRUNED)
        return not stop


@dataclass(frozen=True)
class _RayTrial:
    trial_id: int


class RayAsha(Optuna):
    """Ray's own scheduler. As with its OptunaSearch, a stopped trial is told to Optuna as complete."""

    def __init__(self, task: Task, study: optuna.Study) -> None:
        from ray.tune.schedulers import ASHAScheduler

        super().__init__(task, study)
        self.scheduler = ASHAScheduler(metric="score", mode="max", max_t=task.epochs)

    def _continues(self, trial: Any, epoch: int, score: float) -> bool:
        own = _RayTrial(trial.number)
        if epoch == 1:
            self.scheduler.on_trial_add(None, own)
        if stop := self.scheduler.on_trial_result(None, own, {"training_iteration": epoch, "score": score}) == "STOP":
            self.study.tell(trial, score)
        return not stop


class AshaCqr:
    def __init__(self, task: Task, seed: int) -> None:
        from syne_tune import config_space as kinds
        from syne_tune.optimizer.baselines import ASHACQR

        makers = [[kinds.uniform, kinds.loguniform], [kinds.randint, kinds.lograndint]]
        space = {
            key: makers[entry.get("int", False)][entry.get("log", False)](entry["low"], entry["high"])
            for key, entry in task.space.items()
        }
        self.scheduler = ASHACQR(space, "score", "epoch", task.epochs, do_minimize=False, random_seed=seed)
        self.numbers = count()

    def start(self) -> tuple[Any, Params]:
        from syne_tune.backend.trial_status import Trial

        trial = Trial(next(self.numbers), self.scheduler.suggest().config, datetime.now())
        self.scheduler.on_trial_add(trial)
        return trial, trial.config

    def goes_on(self, trial: Any, epoch: int, score: float) -> bool:
        if math.isnan(score):
            self.scheduler.on_trial_error(trial)
            return False
        return self.scheduler.on_trial_result(trial, {"score": score, "epoch": epoch}) == "CONTINUE"


def _study(sampler: Any, pruner: Any = None) -> optuna.Study:
    return optuna.create_study(sampler=sampler, pruner=pruner or NopPruner(), direction="maximize", study_name="peer")


PEERS: dict[str, Callable[[Task, int], Peer]] = {
    "ray_tpe_asha": lambda task, seed: RayAsha(task, _study(TPESampler(seed=seed))),
    "random_asha": lambda task, seed: RayAsha(task, _study(RandomSampler(seed))),
    "tpe_median": lambda task, seed: Optuna(task, _study(TPESampler(seed=seed), MedianPruner())),
    "tpe_hyperband": lambda task, seed: Optuna(task, _study(TPESampler(seed=seed), HyperbandPruner(1, task.epochs))),
    "optuna_gp": lambda task, seed: Optuna(task, _study(GPSampler(seed=seed))),
    "optuna_tpe": lambda task, seed: Optuna(task, _study(TPESampler(seed=seed))),
    "asha_cqr": AshaCqr,
}


def run_peer(name: str, task: Task, seed: int, budgets: list[int], workers: int) -> list[float]:
    """No peer can be told its budget, so stopping one run at each budget in turn is the same as separate runs.

    It hands back the configuration with the best score seen, and is not charged for finishing that training.
    """
    np.random.seed(seed)
    peer, spent, best, results = PEERS[name](task, seed), 0, (-math.inf, {}), []

    def worker() -> Iterator[tuple[float, Params]]:
        while True:
            trial, params = peer.start()
            curve = np.mean([task.curve(params, each) for each in range(task.seeds)], axis=0)
            for epoch, score in enumerate(np.maximum.accumulate(np.where(np.isfinite(curve), curve, np.nan)), 1):
                yield score, params
                if not peer.goes_on(trial, epoch, float(score)):
                    break

    pool = [worker() for _ in range(workers)]
    for budget in budgets:
        while spent + task.seeds <= budget:
            latest = next(pool[spent // task.seeds % workers])
            best, spent = latest if latest[0] > best[0] else best, spent + task.seeds
        results.append(task.judge(best[1]))
    return results

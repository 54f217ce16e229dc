"""Check everything that can be checked before training, and settle the defaults."""

import hashlib
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.data import Cohort
from orchestrator.driver.cohorts import cohort_for
from orchestrator.driver.history import read_history
from orchestrator.driver.options import Options
from orchestrator.driver.spaces import choose_space
from orchestrator.driver.target import Target, Trainable, find_target
from orchestrator.engine.resources import Resources, share_out, this_machine
from orchestrator.errors import InputError
from orchestrator.home import make_cache, sweeps_home
from orchestrator.record.events import Definition, History, Limits
from orchestrator.search.forecast import Forecast, forecast
from orchestrator.search.ladder import ladder
from orchestrator.space import Space
from orchestrator.tracking.uri import resolve_uri
from orchestrator.trial import Method, Preset

_DEFAULT_TRIALS = 20


@dataclass(frozen=True)
class Sweep:
    """A sweep that is ready to run."""

    target: Target
    options: Options
    space: Space
    definition: Definition
    limits: Limits
    cohort: Cohort | None
    history: History | None
    resources: Resources
    tracking_uri: str | None
    folder: Path
    cache: Path

    def forecast(self, length: int | None = None) -> Forecast:
        levels = ladder(self.definition, self.target.method.first_rung)
        return forecast(self.definition, self.limits, levels, self.space.size, length or self.definition.epochs or 1)


def prepare(trainable: Trainable, options: Options) -> Sweep:
    """Raises InputError. Starts no process, and writes only to the cache."""
    tracking_uri = resolve_uri(options.tracking_uri)
    target = find_target(trainable)
    method = target.method
    space, preset = choose_space(method, options)
    definition = _definition(method, space, preset, options)
    resources = share_out(this_machine(), 1 if options.local else options.workers, options.cpus, options.gpus)
    history = None
    if options.warm_start:
        earlier, history = read_history(options.warm_start, options.out)
        definition = definition.model_copy(update={"warm_start": earlier})
    cache = make_cache()
    if cohort := cohort_for(target, space, options, cache, history.split if history else None):
        definition = definition.model_copy(update={"data": cohort.digest})

    limits = Limits(trials=options.trials, budget=options.budget, seconds=options.time)
    if limits == Limits():
        whole = definition.sampler == "grid"
        limits = Limits(trials=(preset.trials if preset else None) or (None if whole else _DEFAULT_TRIALS))
    digest = hashlib.sha256(definition.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:8]
    folder = options.out or sweeps_home() / "-".join([re.sub(r"[^\w.-]", "_", method.name), digest])
    return Sweep(
        target, options, space, definition, limits, cohort, history, resources, tracking_uri, folder.absolute(), cache
    )


def _definition(method: Method, space: Space, preset: Preset | None, options: Options) -> Definition:
    metric = options.metric or method.metric
    if metric is None:
        raise InputError("Name the metric to optimise and its direction, as in --metric auc --mode max.")
    mode = options.mode or (method.mode if metric == method.metric else None)
    if mode is None and method.metric:  # a method's other metrics are the standard ones
        from orchestrator.evaluation import METRICS

        mode = METRICS[metric].mode if metric in METRICS else None
    if mode is None:
        raise InputError(f"Say whether {metric} should be high or low, with --mode max or --mode min.")

    chosen: dict[str, Any] = {}
    for source in (preset, options):
        for name in ("epochs", "seeds", "confirm", "sampler", "prune"):
            if (value := getattr(source, name, None)) is not None:
                chosen[name] = value
    # A space file of the user's own says nothing of the length of a training.
    if "epochs" not in chosen and (usual := method.spaces.get("default")) and usual.epochs:
        chosen["epochs"] = usual.epochs
    if callable(chosen.get("epochs")):
        chosen["epochs"] = chosen["epochs"](method.complete(space.fixed))
    if chosen.get("sampler") == "grid" and space.size == math.inf:
        name = next(name for name, kinds in space.possible.items() if any(kind.size == math.inf for kind in kinds))
        raise InputError(f"A grid cannot cover the range of {name}. Give it a list or a step, or use another sampler.")
    return Definition(
        name=method.name,
        metric=metric,
        mode=mode,
        space=space.dump(),
        folds=options.folds,
        seed=options.seed,
        split_seed=options.split_seed,
        **chosen,
    )

"""Train a recorded trial again, and compare."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from orchestrator.driver.cohorts import cohort_for
from orchestrator.driver.contexts import context_for
from orchestrator.driver.housekeeping import in_use
from orchestrator.driver.options import Options
from orchestrator.driver.target import Target, Trainable, find_target
from orchestrator.engine.resources import share_out, this_machine
from orchestrator.errors import InputError
from orchestrator.home import make_cache
from orchestrator.record.events import Job, JobEnded, Metrics
from orchestrator.record.state import State
from orchestrator.space import parse_space
from orchestrator.trial.attempt import train


@dataclass(frozen=True)
class Replayed:
    replicate: int
    fold: int
    ended: JobEnded
    curve: list[Metrics]
    difference: str | None  # the first, in words


def replay_trial(
    state: State, number: int, trainable: Trainable | None, *, data: Path | None, accept_code_change: bool
) -> Iterator[Replayed]:
    """Each of its seeds and folds, in this process, unbroken and as far as it got. The sweep is not changed."""
    definition, origin = state.definition, state.origin
    if not 0 <= number < len(state.trials):
        raise InputError(f"There is no trial {number}. This sweep has trials 0 to {len(state.trials) - 1}.")
    trial = state.trials[number]
    data = data.absolute() if data else Path(origin.data) if origin and origin.data else None
    with chdir(origin.folder if origin and Path(origin.folder).is_dir() else "."):
        target, cache = _target(state, trainable, accept_code_change), make_cache()
        with in_use(cache), tempfile.TemporaryDirectory(dir=cache) as scratch:
            space = parse_space(definition.space, "the record", checked=False)
            options = Options(data=data, folds=definition.folds, split_seed=definition.split_seed)
            cohort = cohort_for(target, space, options, cache, state.data.split if state.data else None)
            if (cohort.digest if cohort else None) != definition.data:
                raise InputError("The data has changed since the sweep ran. Give the data that it used with --data.")
            device = share_out(this_machine(), 1, None, None).device
            context = context_for(definition, cohort, Path(scratch), cache, device)
            for (replicate, fold), recorded in sorted(trial.trainings.items()):
                if recorded.outcome is None:
                    continue
                curve = recorded.curve[: len(recorded.best)] if recorded.outcome == "paused" else recorded.curve
                stop = len(curve) if recorded.outcome == "paused" else None
                job = Job(id=0, trial=number, replicate=replicate, fold=fold, stop=stop)
                folder = context.checkpoint_folder(number, trial.params, replicate, fold)
                training, ended = train(target.method, context, job, trial.params, folder, lambda _: None)
                training.release()
                difference = _difference(curve, training.checkpoint.curve)
                if ended.outcome != recorded.outcome:
                    difference = f"it was {recorded.outcome} and is now {ended.outcome}"
                yield Replayed(replicate, fold, ended, training.checkpoint.curve, difference)


def _target(state: State, trainable: Trainable | None, accept_code_change: bool) -> Target:
    if not (trainable := trainable or (state.origin.trainable if state.origin else None)):
        raise InputError("This sweep was given a function, not its name. Call orchestrator.replay with that function.")
    target = find_target(trainable)
    if target.code != state.code and not accept_code_change:
        raise InputError("The code has changed since the sweep ran. Add --accept-code-change to replay it anyway.")
    return target


def _difference(recorded: list[Metrics], again: list[Metrics]) -> str | None:
    for epoch, (old, new) in enumerate(zip_longest(recorded, again, fillvalue=Metrics()), 1):
        for name in sorted({*old, *new}):
            was, now = old.get(name, math.nan), new.get(name, math.nan)
            if was != now and not (math.isnan(was) and math.isnan(now)):
                return f"at epoch {epoch}, {name} was {was!r} and is now {now!r}"
    return None

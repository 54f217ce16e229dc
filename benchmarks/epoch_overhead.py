"""What a training epoch of each image method costs, beside its bare forward, backward and optimiser steps.

Each method's own `train` runs on part of its simulated cohort, up to the shared loop. There two sides take turns, on
one thread and by process time:

- whole: the loop's epoch, which shuffles, reads the memory-mapped rows, augments them, steps and averages the losses;
- bare: the same steps on the same networks, with every tensor made beforehand.

The ratio is the median over pairs of turns. Validation is in neither side, and is shown as a share of the bare steps.
"""

import argparse
import pkgutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import torch

from orchestrator.data import Needs, load_cohort
from orchestrator.documents import read_yaml
from orchestrator.space import parse_space
from orchestrator.trial import Context, Job, Run, run_job
from orchestrator_methods.common.loop import Step, batches, train_epoch

FEWEST_PAIRS = 5

# The functions through which a method's step gets its tensors.
LOADERS = {
    "advml": [f"batches.Batch.{name}" for name in ("augmented_images", "target", "genes", "age")],
    "mmib": ["training.batch"],
    "fusion": ["steps.Source.batch"],
}


@dataclass(frozen=True)
class Case:
    method: str
    space: str  # its first configuration is run
    changes: dict[str, Any] = field(default_factory=dict)
    share: float = 0.3  # of the cohort's subjects, to train on


LARGER = {"backbone": "resnet18", "batch_size": 16}
CASES = [
    Case("advml", "quick"),
    Case("advml", "quick", {"variant": "base_ce"}),
    Case("advml", "default", {"bezier": 1}),
    Case("advml", "default", LARGER | {"image_size": 96, "bezier": 1}, 0.06),
    Case("mmib", "quick"),
    Case("mmib", "quick", {"variant": "single_pseudocolor"}),
    Case("mmib", "default"),
    Case("mmib", "default", LARGER | {"image_size": 96}, 0.04),
    Case("fusion", "quick"),
    Case("fusion", "quick", {"variant": "single_2d"}),
    Case("fusion", "default"),
    Case("fusion", "default", LARGER | {"image_size": 64, "volume_size": [16, 32, 32]}, 0.04),
]


def seconds(work: Callable[[], Any]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


@contextmanager
def wrapped(names: Sequence[str], wrap: Callable[[Callable[..., Any]], Callable[..., Any]]) -> Iterator[None]:
    with ExitStack() as patches:
        for name in names:
            patches.enter_context(patch(name, wrap(pkgutil.resolve_name(name))))
        yield


def bare_epoch(step: Step, loaders: Sequence[str], rows: int, batch_size: int) -> Callable[[], float]:
    """Records what the loaders return in one epoch. The result times that epoch with those tensors played back."""
    order, ready = batches(rows, batch_size), []

    def recording(loader: Callable[..., Any]) -> Callable[..., Any]:
        def record(*arguments: Any) -> Any:
            ready.append(loader(*arguments))
            return ready[-1]

        return record

    def steps() -> None:
        for batch in order:
            step(batch)

    def timed() -> float:
        left = iter(ready)
        with wrapped(loaders, lambda _: lambda *_: next(left)):
            return seconds(steps)

    with wrapped(loaders, recording):
        steps()
    assert ready, "The step no longer calls these loaders."
    return timed


def measure(case: Case, folder: Path, duration: float) -> str:
    package, cells = f"orchestrator_methods.{case.method}", []

    def take_turns(run: Run, _: Any, step: Step, validate: Any, *, rows: int, batch_size: int, **__: Any) -> None:
        loaders = [f"{package}.{name}" for name in LOADERS[case.method]]
        sides = {
            "bare": bare_epoch(step, loaders, rows, batch_size),
            "whole": lambda: seconds(lambda: train_epoch(step, rows, batch_size)),
        }
        pairs: list[dict[str, float]] = []
        while len(pairs) < FEWEST_PAIRS or sum(sum(pair.values()) for pair in pairs) < duration:
            pairs.append({name: sides[name]() for name in sorted(sides, reverse=len(pairs) % 2 == 1)})
        bare, whole = (median(pair[name] for pair in pairs) for name in sides)
        ratio = median(pair["whole"] / pair["bare"] for pair in pairs)
        validation = median(seconds(validate) for _ in range(3)) / bare
        cells.extend([f"{rows} + {len(run.validation)}", str(len(pairs)), f"{1000 * bare:.0f} ms"])
        cells.extend([f"{1000 * whole:.0f} ms", f"{ratio:.2f}×", f"{validation:.0%}"])
        run.report(**validate())

    method = pkgutil.resolve_name(f"{package}:METHOD")
    space = parse_space(read_yaml(method.spaces[case.space].file), case.space)
    params = space.build(lambda _, dimension: dimension.first_guess or dimension.coordinate(0)).params | case.changes
    params |= {"teacher_epochs": 1} if "teacher_epochs" in params else {}  # the teacher's stage is not what is timed
    fractions = [case.share, case.share / 3, 1 - case.share * 4 / 3]
    needs = Needs(inputs=method.inputs, task=method.task, split={"fractions": fractions}, label=method.label)
    data = load_cohort(simulated(method.simulate, folder / case.method), needs, cache=folder, split_seed=0).development
    context = Context(folder=folder, cache=folder, metric=method.metric, mode=method.mode, epochs=1, data=data)
    with patch(f"{package}.training.fit", take_turns):
        ended = run_job(method, context, Job(id=0, trial=0, resume=False), params, lambda _: None)
    assert cells and not ended.failure, ended.failure
    changes = "".join(f", {name} {value}" for name, value in case.changes.items())
    return f"| {' | '.join([case.method, f'`{case.space}`{changes}', *cells])} |"


@cache
def simulated(simulate: Callable[[Path], None], folder: Path) -> Path:
    folder.mkdir()
    simulate(folder)
    return folder / "data.yaml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=LOADERS, default=list(LOADERS))
    parser.add_argument("--seconds", type=float, default=3, help="of turns, for each row of the table")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    print("| Method | Size | Rows, training + validation | Pairs | Bare | Whole | Ratio | Validation |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            if case.method in arguments.only:
                print(measure(case, Path(folder), arguments.seconds), flush=True)


if __name__ == "__main__":
    main()

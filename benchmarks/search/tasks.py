"""Public tuning benchmarks, read from `hpo/` under ORCHESTRATOR_REFERENCE_DATA. More is better in every score."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

Params = dict[str, Any]
EPOCHS = 50


@dataclass(frozen=True)
class Task:
    space: dict[str, Any]  # as in a space file
    curve: Callable[[Params, int], np.ndarray]  # a configuration's scores by epoch, on one seed
    judge: Callable[[Params], float]  # what the configuration that is handed back is worth
    epochs: int | None = EPOCHS
    seeds: int = 1


def folder(name: str) -> Path:
    return Path(os.environ["ORCHESTRATOR_REFERENCE_DATA"], "hpo", name)


def names(suite: str, *, development: bool) -> list[str]:
    """The search was tuned on the development tasks, and is reported on the others."""
    if suite == "lcbench":
        every = sorted(name for name in _lcbench()[1] if name.isdigit())
        tuned_on = every[::3]
    else:
        every = sorted(file.stem for file in folder(suite).glob("*.npz"))
        tuned_on = [name for name in every if "GRU" in name or "LSTM" in name] if suite == "taskset" else every[:4]
    return [name for name in every if (name in tuned_on) == development]


@cache
def _lcbench() -> tuple[Any, dict[str, int]]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    source = folder("yahpo_lcbench")
    codes = json.loads((source / "encoding.json").read_text())["OpenML_task_id"]
    return onnxruntime.InferenceSession(source / "model.onnx", options), codes


def lcbench(name: str, repeat: int) -> Task:
    """Validation accuracy in percent, judged by the best epoch of a full training."""
    model, codes = _lcbench()
    space = {
        "batch_size": {"low": 16, "high": 512, "log": True, "int": True},
        "learning_rate": {"low": 1e-4, "high": 0.1, "log": True},
        "momentum": {"low": 0.1, "high": 0.99},
        "weight_decay": {"low": 1e-5, "high": 0.1},
        "num_layers": {"low": 1, "high": 5, "int": True},
        "max_units": {"low": 64, "high": 1024, "log": True, "int": True},
        "max_dropout": {"low": 0.0, "high": 1.0},
    }

    @cache
    def predicted(*values: float) -> np.ndarray:
        rows = np.array([[epoch, *values] for epoch in range(2, 2 + EPOCHS)], np.float32)
        inputs = {"x_cat": np.full((EPOCHS, 1), codes[name], np.int32), "x_cont": rows}
        return model.run(None, inputs)[0][:, 1].astype(float)

    def curve(params: Params, seed: int) -> np.ndarray:
        return predicted(*(params[key] for key in space))

    return Task(space, curve, lambda params: curve(params, 0).max())


def taskset(name: str, repeat: int) -> Task:
    """Each parameter is its quantile among the table's rows, and a configuration trains as the nearest row did.

    Judged by 100 × the validation loss of the best epoch, as a shortfall from the table's best.
    """
    table = np.load(folder("taskset") / f"{name}.npz")
    keys, scores = table["hp_names"].tolist(), -100 * table["valid"][:, 1:].astype(float)
    quantiles = (table["hp"].argsort(axis=0).argsort(axis=0) + 0.5) / len(scores)
    best = np.where(np.isfinite(scores), scores, -np.inf).max(axis=1)

    def row(params: Params) -> int:
        return ((quantiles - [params[key] for key in keys]) ** 2).sum(axis=1).argmin()

    space = {key: {"low": 0.0, "high": 1.0} for key in keys}
    return Task(space, lambda params, seed: scores[row(params)], lambda params: best[row(params)] - best.max())


@cache
def _mlp_table(name: str) -> np.ndarray:
    return 100 * np.load(folder("hpobench_mlp") / f"{name}.npz")["val_acc"].astype(float)


def hpobench_mlp(name: str, repeat: int) -> Task:
    """Accuracy in percent, without epochs. Each repeat deals three seeds to the search and is judged on the other two.

    Each parameter is its position in the table's ordered list of values.
    """
    table, seeds = _mlp_table(name), np.random.default_rng(repeat).permutation(5)
    keys = json.loads((folder("hpobench_mlp") / "space.json").read_text())
    space = {key: {"low": 0, "high": len(values) - 1, "int": True} for key, values in keys.items()}

    def scores(params: Params) -> np.ndarray:
        return table[tuple(params[key] for key in keys)][seeds]

    return Task(space, lambda params, seed: scores(params)[[seed]], lambda params: scores(params)[3:].mean(), None, 3)


SUITES = {suite.__name__: suite for suite in (lcbench, taskset, hpobench_mlp)}

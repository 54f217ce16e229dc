import importlib
import random
import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

from orchestrator.trial import stage_epochs
from orchestrator.trial.fingerprint import fingerprint


def draw(size=1):
    return np.array([torch.rand(1).item() for _ in stage_epochs(3)] * size)


def staged(function=draw, **arguments):
    return lambda params, run: {"score": float(run.stage(function, **arguments)[0]), "after": random.random()}


def computed(result):
    assert result[0].failure is None, result[0].failure
    return result[0].stages[0].computed


def test_trials_share_a_stage_and_replicates_do_not(work):
    cold, warm, fresh = work(staged()), work(staged(), trial=1), work(staged(), replicate=1)
    assert [computed(each) for each in (cold, warm, fresh)] == [True, False, True]
    assert cold[1] == warm[1]
    assert cold[1][0]["score"] != fresh[1][0]["score"]
    assert cold[0].stages[0].epochs == warm[0].stages[0].epochs == 3


def test_an_unseeded_stage_spans_replicates(work):
    assert [computed(work(staged(seeded=False), replicate=each)) for each in (0, 1)] == [True, False]


def test_changing_a_result_in_place_harms_no_other_trial(work):
    def train(params, run):
        values = run.stage(draw, size=100_000)
        values += 1
        return values.max()

    assert work(train)[1] == work(train, trial=1)[1]


@pytest.mark.parametrize("named", [True, False])
def test_a_stage_follows_the_content_of_its_files(work, tmp_path, named):
    file = tmp_path / "input.txt"
    train = staged(lambda path: [open(path).read()], path=str(file)) if named else staged(lambda: [file.read_text()])  # noqa: PTH123, SIM115
    results = []
    for text in ("1", "1", "2"):
        file.write_text(text)
        results.append(work(train))
    assert [(computed(each), each[1][0]["score"]) for each in results] == [(True, 1), (False, 1), (True, 2)]


def closure(value):
    return lambda: value


@dataclass
class Setting:
    value: object


@pytest.mark.parametrize(
    "make",
    [
        closure,
        Setting,
        lambda value: partial(draw, size=value),
        lambda value: {"a": [{value}]},
        lambda value: np.full((300, 300), value)[::2],
        lambda value: np.array([str(value)], object),
        lambda value: torch.tensor(value, dtype=torch.bfloat16),
        lambda value: pd.DataFrame({"a": [value], "b": ["text"]}),
        lambda value: eval(f"lambda: {value}"),
        lambda value: eval("lambda: SIZE", {"SIZE": value}),
        lambda value: eval("lambda: helper()", {"helper": closure(value)}),
        lambda value: type("Model", (), {"width": value, "__module__": "__main__"}),
    ],
)
def test_fingerprints_follow_content(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


STAGE = """
import torch
from pathlib import Path
from orchestrator.trial.stages import run_stage

def extract(names, model):
    from tools.scale import FACTOR
    return FACTOR

torch.manual_seed(0)
arguments = {"names": {"a", "b", "c"}, "model": torch.nn.Linear(2, 2)}
value, use = run_stage(extract, arguments, seed=0, cache=Path("cache"), device="cpu")
print(value, use.computed)
"""


def test_processes_compute_a_stage_once_until_the_source_it_imports_changes(project):
    def start():
        return subprocess.Popen([sys.executable, "-B", "stage.py"], stdout=subprocess.PIPE, text=True)

    project.write("stage.py", STAGE)
    project.write("tools/scale.py", "from .base import FACTOR")
    project.write("tools/base.py", "import time; time.sleep(0.5); FACTOR = 1")
    assert sorted(each.communicate()[0] for each in [start(), start()]) == ["1 False\n", "1 True\n"]
    project.write("tools/base.py", "FACTOR = 2")
    assert start().communicate()[0] == "2 True\n"


def test_old_code_in_memory_is_not_cached_as_the_edited_source(project):
    def key():
        return fingerprint(eval("lambda: layers.Net().width()", {"layers": layers}))

    source = "class Net:\n    def width(self):\n        return {}"
    project.write("layers.py", source.format(1))
    sys.path.insert(0, str(project.path))
    layers = importlib.import_module("layers")
    project.write("layers.py", source.format(200))
    stale = key()
    importlib.reload(layers)
    assert key() == key() != stale

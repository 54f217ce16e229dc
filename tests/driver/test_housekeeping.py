import numpy as np
import pytest

from orchestrator import InputError, stage_epochs
from orchestrator.driver import housekeeping


def megabyte(fill):
    return np.full(10**6, fill, np.uint8)


def test_the_cache_keeps_to_its_limit_and_can_be_cleared(tune, project):
    def train(params, run):
        return run.stage(megabyte, fill=params["x"]).mean()

    assert tune(train, {"x": list(range(8))}, cache_limit="2.5MB").best.validation["mean"] == 7
    assert "2.0 MB of stages" in project.command("cache").stdout
    cache = project.path / "sweeps/.cache"
    with housekeeping.in_use(cache), pytest.raises(InputError, match="A sweep is using"):
        housekeeping.clear(cache)
    project.command("cache", "--clear")
    assert housekeeping.size_of(cache) < 100


def test_checkpoints_of_outrun_trials_are_deleted_as_the_sweep_goes(tune, project):
    def train(params, run):
        for epoch in run.epochs({"weights": 0}):
            run.report(score=params["x"] - 1 / (epoch + 1))

    result = tune(train, epochs=9, trials=60, sampler="random")
    kept = {int(folder.name.split("-")[1]) for folder in (result.folder / "checkpoints").glob("trial-*")}
    assert result.best.trial in kept
    assert len(kept) < 35
    assert tune(train, epochs=9, trials=70, sampler="random").best.params["x"] >= result.best.params["x"]


def teacher(lr):
    return sum(stage_epochs(20)) * lr


def test_dear_stages_are_reused_and_the_summary_says_what_was_saved(tune):
    def train(params, run):
        run.stage(teacher, lr=params["lr"])
        for epoch in run.epochs({}):
            run.report(score=params["x"] + params["lr"] + epoch)

    space = {"x": {"low": 0, "high": 1}, "lr": {"low": 0, "high": 1}}
    summary = tune(train, space, epochs=9, trials=30).summary
    teachers = len({trial["params"]["lr"] for trial in summary["trials"]})
    assert 3 <= teachers <= 10
    assert summary["saved"]["stage_epochs"] == 20 * (30 - teachers)
    assert summary["saved"]["pruning_epochs"] == 30 * 9 - sum(trial["epochs"] for trial in summary["trials"])


LOCAL = ["--local", "--seeds", 1, "--confirm", 0, "--tracking-uri", "none"]
WAITING = """
import time

def shared():
    witness("stage begins")
    deadline = time.monotonic() + 60
    while "other work" not in open("witness.jsonl").read() and time.monotonic() < deadline:
        time.sleep(0.05)
    witness("stage ends")

def train(params, run):
    if params["x"] == 2:
        witness("other work")
    else:
        run.stage(shared)
    return params["x"]
"""


@pytest.mark.slow
def test_a_worker_does_other_work_while_a_stage_is_computed(project):
    project.sweep(*project.trainable("def train(params, run):\n    return -params['x']", "x: [0, 1, 2]"), *LOCAL)
    options = ["--warm-start", "out", "--out", "second", "--workers", 2, "--cpus", 0.5, *LOCAL[1:]]
    project.sweep(*project.trainable(WAITING, "x: [0, 1, 2]"), *options)  # the history puts x=2 last
    assert project.witnessed() == [("stage begins",), ("other work",), ("stage ends",)]
    assert [trial["state"] for trial in project.summary("second")["trials"]] == ["complete"] * 3

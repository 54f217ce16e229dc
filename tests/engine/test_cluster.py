import os
import signal
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest


def test_a_closure_runs_on_ray_as_it_does_locally(tune, project):
    import torch

    offset = torch.tensor(2.0)

    def train(params, run):
        for _ in run.epochs(torch.nn.Linear(1, 1)):
            run.report(score=offset * params["x"] + torch.rand(()))

    options = {"trials": 12, "epochs": 9, "seeds": 2, "confirm": 1}
    on_ray, locally = tune(train, local=False, workers=1, out="ray", **options), tune(train, **options)
    assert on_ray.summary["trials"] == locally.summary["trials"]
    assert on_ray.best == locally.best


@pytest.mark.slow
def test_workers_outlast_their_waits(tune, project):
    """With one slow job at the end of the search, the others wait; then confirmation needs them all again."""

    def train(params, run):
        Path(f"pid-{os.getpid()}").touch()
        while run.replicate == 0 and len(list(Path().glob("pid-*"))) < 3:
            time.sleep(0.05)
        time.sleep(1.5 if params["x"] == 0 and run.replicate == 0 else 0.3)
        return params["x"]

    tune(train, {"x": [0, 1, 2]}, local=False, workers=3, confirm=9)
    assert len(list(project.path.glob("pid-*"))) == 3


@pytest.mark.slow
def test_a_death_is_retried_and_only_a_repeated_one_fails_the_trial(tune, project):
    def train(params, run):
        with Path("calls").open("a") as file:
            print(params["kind"], file=file)
        first = Path("calls").read_text().count(params["kind"]) == 1
        if params["kind"] == "always" or (params["kind"] == "once" and first):
            os.kill(os.getpid(), signal.SIGKILL)
        if params["kind"] == "raylet" and first:
            psutil.Process().parent().kill()
            time.sleep(60)
        return len(params["kind"])

    options = {"local": False, "workers": 1, "sampler": "grid"}
    space = {"kind": {"values": ["fine", "once", "always", "raylet"], "default": "fine"}}
    trials = tune(train, space, **options).trials.set_index("kind")
    assert trials.state.to_dict() == {"fine": "complete", "once": "complete", "raylet": "complete", "always": "failed"}
    assert Counter(Path("calls").read_text().split()) == {"fine": 1, "once": 2, "raylet": 2, "always": 3}


@pytest.mark.slow
def test_a_new_worker_refuses_code_that_was_edited_meanwhile(project):
    body = """
    def train(params, run):
        with open(__file__, "a") as file:
            file.write("EDITED = True")
        os._exit(1)
    """
    stopped = project.sweep(*project.trainable(body), "--workers", 1, "--tracking-uri", "none", expect=1)
    assert "edited while the sweep ran" in stopped.stderr

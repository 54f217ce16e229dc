"""AdvML from the command line, on Ray and MLflow."""

from collections import Counter

import pytest

pytestmark = pytest.mark.slow


def test_the_bare_command_learns_beside_a_users_own_methods_module(project):
    project.write("methods.py", "raise SystemExit('not ours')")
    done = project.sweep("advml")
    (folder,) = project.path.glob("sweeps/advml-*")
    summary = project.summary(folder)
    assert summary["best"]["test"]["auc"]["low"] > 0.75
    assert summary["simulated"]
    assert all("simulated" in text for text in (done.stdout, done.stderr, project.runs("sweep")[0].info.run_name))
    assert len(list((folder / "model").glob("seed-*.safetensors"))) == 3
    assert summary["epochs"]["stages"] < 6 * len(project.runs("replicate"))


def test_real_photographs_give_nested_runs(project, reference):
    data = reference / "data" / "grape" / "data.yaml"
    project.sweep("advml", "--data", data, "--trials", 2, "--epochs", 3, "--seeds", 2, "--confirm", 1, "--out", "out")
    summary, runs = project.summary(), {run.info.run_id: run for run in project.runs()}
    assert summary["best"]["validation"]["mean"] > 0.6
    assert set(summary["best"]["test"]) >= {"auc", "kappa", "mae"}

    def kind(run):
        return run and run.data.tags["orchestrator.kind"]

    nesting = Counter((kind(runs.get(run.data.tags.get("mlflow.parentRunId"))), kind(run)) for run in runs.values())
    assert nesting == {(None, "sweep"): 1, ("sweep", "trial"): 2, ("trial", "replicate"): 6}
    assert all({"auc.mean", "kappa.sd", "mae.n"} <= set(run.data.metrics) for run in project.runs("trial"))

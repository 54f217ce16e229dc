import pytest

from orchestrator import InputError, replay

NETWORK = """
import torch

def train(params, run):
    model = torch.nn.Sequential(torch.nn.Linear(2, 8), torch.nn.Dropout(0.2), torch.nn.Linear(8, 1))
    optimizer = torch.optim.Adam(model.parameters(), params["x"])
    x = torch.tensor(run.train.inputs["x"])
    for epoch in run.epochs(model, optimizer):
        loss = (model(x + torch.randn_like(x)) - x.sum(1, keepdim=True)).square().mean()
        optimizer.zero_grad(); loss.backward(); optimizer.step()
        run.report(score=-loss)
"""


@pytest.mark.slow
def test_every_trial_repeats_bit_for_bit_from_another_folder(project, table, tmp_path, monkeypatch):
    command = project.trainable(NETWORK, "x: {low: 0.01, high: 0.1}")
    options = ["--epochs", 9, "--trials", 6, "--seeds", 2, "--folds", 2, "--confirm", 1, "--tracking-uri", "none"]
    project.sweep(*command, *options, "--data", "data.yaml")
    record = (project.path / "out/record.jsonl").read_bytes()
    shown = project.command("replay", project.summary()["best"]["trial"], "out").stdout
    assert shown.count("identical to the record") == 3 * 2

    monkeypatch.chdir(tmp_path)
    replayed = [each for trial in range(6) for each in replay(project.path / "out", trial)]
    assert {each.difference for each in replayed} == {None}
    assert {each.ended.outcome for each in replayed} == {"paused", "complete"}
    assert (project.path / "out/record.jsonl").read_bytes() == record

    project.write("table.csv", (project.path / "table.csv").read_text() + "\nnew,1,0,0")
    with pytest.raises(InputError, match="data has changed"):
        replay(project.path / "out", 0)


def test_a_difference_is_named_and_changed_code_is_refused(project):
    command = project.trainable("import time\ndef train(params, run):\n    return time.time()")
    project.sweep(*command[:-2], "--trials", 1, "--local", "--tracking-uri", "none")
    assert "differs: at epoch 1, score was" in project.command("replay", 0, expect=1).stdout
    assert "trials 0 to 0" in project.command("replay", 5, expect=2).stderr
    project.write("train.py", "def train(params, run):\n    return 1")
    assert "--accept-code-change" in project.command("replay", 0, expect=2).stderr


def test_a_sweep_of_a_function_is_replayed_with_that_function(tune):
    def train(params, run):
        return float("nan") if params["x"] == 1 else params["x"]

    folder = tune(train, {"x": [1, 2]}).folder
    replayed = [each for trial in (0, 1) for each in replay(folder, trial, train)]
    assert {(each.ended.outcome, each.difference) for each in replayed} == {("complete", None), ("diverged", None)}
    with pytest.raises(InputError, match="given a function"):
        replay(folder, 0)

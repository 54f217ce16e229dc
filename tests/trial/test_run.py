import errno
import os
import random
import time
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch

from orchestrator.trial import training
from orchestrator.trial.checkpoints import load_checkpoint


def learner(*, give=("optimizer", "scheduler"), step_size=2, hidden=False, noise=0.0):
    def train(params, run):
        model = torch.nn.Linear(3, 1)
        optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=params.get("momentum", 0.9))
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size) if step_size else None
        named = {"optimizer": optimizer, "scheduler": scheduler}
        own = np.random.default_rng(run.seed)
        for _ in run.epochs(model, *(named[name] for name in give)):
            shift = random.random() + np.random.rand() + own.random() * hidden
            loss = (model(torch.randn(8, 3)) - shift).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if scheduler:
                scheduler.step()
            run.report(score=-loss + noise * random.SystemRandom().uniform(1, 2), clock=time.time())

    return train


def scores(result):
    return [epoch["score"] for epoch in result[1]]


def test_pausing_at_every_epoch_changes_nothing(work):
    for stop in range(1, 6):
        ended, _ = work(learner(), stop=stop, resume=True)
        assert (ended.outcome, ended.trained, ended.saved) == ("paused", 1, stop)
    assert scores(work(learner(), resume=True)) == scores(work(learner(), trial=1))


def test_seeds_follow_the_replicate_and_the_sweep_but_not_the_trial(work):
    first = scores(work(learner()))
    assert first == scores(work(learner(), trial=1))
    assert first != scores(work(learner(), replicate=1))
    assert first != scores(work(learner(), seed=1))


def test_a_pause_passes_through_except_exception(work):
    def train(params, run):
        try:
            for epoch in run.epochs():
                run.report(score=epoch)
        except Exception:
            pass
        raise AssertionError

    ended, curve = work(train, stop=2)
    assert (ended.outcome, ended.saved, len(curve)) == ("paused", 0, 2)
    assert work(train, stop=4, resume=True)[0].trained == 4  # with no state, it starts at 0


def test_a_break_completes_the_training(work):
    def train(params, run):
        for epoch in run.epochs(torch.nn.Linear(1, 1)):
            run.report(score=epoch)
            run.report({"recall@10": np.float32(0.5)})
            if epoch == 1:
                break

    ended, curve = work(train, stop=2)
    assert (ended.outcome, curve[1]) == ("complete", {"score": 1, "recall@10": 0.5})


@pytest.mark.parametrize("returned", [0.5, np.float32(0.5), torch.tensor([0.5]), {"score": 0.5}])
def test_a_function_without_epochs_returns_its_score(work, returned):
    ended, curve = work(lambda params, run: returned, stop=1)
    assert (ended.outcome, curve) == ("complete", [{"score": 0.5}])


def test_a_callback_is_stopped_at_the_pause(work):
    def train(params, run):
        for epoch in range(run.total_epochs):
            run.report(score=epoch)

    ended, curve = work(train, stop=2)
    assert (ended.outcome, ended.saved, len(curve)) == ("paused", 0, 2)
    assert scores(work(train, resume=True)) == [0, 1, 2, 3, 4, 5]


def test_a_framework_resumes_from_its_own_files_as_they_were_at_the_pause(work):
    crashes = False

    def train(params, run):
        file = run.checkpoint_dir / "total"
        total = int(file.read_text()) if run.start_epoch else 0
        for _ in range(run.start_epoch, run.total_epochs):
            total += 10
            file.write_text(str(total))
            if crashes:
                raise RuntimeError
            run.report(score=total)
            if run.should_stop:
                return

    assert work(train, stop=2)[0].saved == 2
    crashes = True
    assert work(train, resume=True)[0].outcome == "failed"
    crashes = False
    result = work(train, resume=True)
    assert (result[0].trained, scores(result)) == (4, [10, 20, 30, 40, 50, 60])


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_bytes(b"torn")])
def test_without_its_checkpoint_a_training_starts_again(work, tmp_path, damage):
    work(learner(), stop=2)
    damage(next(tmp_path.glob("checkpoints/*/state")))
    result = work(learner(), resume=True)
    assert (result[0].trained, scores(result)) == (6, scores(work(learner(), trial=1)))


def test_a_job_that_died_goes_on_from_its_last_checkpoint(work, monkeypatch):
    monkeypatch.setattr(training, "_CHECKPOINT_SECONDS", (0, 0))

    def train(params, run):
        for epoch in run.epochs(torch.nn.Linear(1, 1)):
            if epoch == dies_at:
                raise KeyboardInterrupt
            run.report(score=random.random())

    dies_at = 4
    with pytest.raises(KeyboardInterrupt):
        work(train, id=7)
    dies_at = None
    result = work(train, id=7, attempt=1, resume=True)
    assert (result[0].trained, scores(result)) == (2, scores(work(train, trial=1)))


def test_another_configurations_checkpoint_is_never_used(work):
    work(lambda params, run: params["x"], {"x": 1}, id=7)
    assert scores(work(lambda params, run: params["x"], {"x": 2}, id=7, attempt=1)) == [2]


def test_a_job_whose_result_was_lost_answers_without_training(work):
    first, curve = work(learner(), id=7)
    again = work(lambda params, run: 1 / 0, id=7, attempt=1)
    assert again == (first.model_copy(update={"attempt": 1}), curve)


@pytest.mark.parametrize(
    ("train", "words"),
    [
        (learner(), None),
        (learner(give=(), step_size=0), "`optimizer`"),
        (learner(give=("optimizer",), step_size=50), "`scheduler`"),
        (learner(hidden=True), "differs from an unbroken one"),
        (learner(hidden=True, noise=1e-6), "differs from an unbroken one"),
    ],
)
def test_the_probe(work, train, words):
    ended, _ = work(train, purpose="probe", stop=3)
    assert ended.outcome == "complete"
    assert words in ended.unresumable if words else ended.unresumable is None


def test_state_that_the_probed_configuration_lacks_is_still_caught(work):
    train = learner(give=(), step_size=0)
    assert work(train, {"momentum": 0}, purpose="probe", stop=3)[0].unresumable is None
    work(train, stop=2)
    result = work(train, resume=True)
    assert "`optimizer`" in result[0].unresumable
    assert scores(result) == scores(work(train, trial=1))


def full_disk(params, run):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("train", "outcome", "words"),
    [
        (lambda params, run: run.report(score="high"), "failed", "must be one number"),
        (lambda params, run: run.epochs(3), "failed", "not int"),
        (lambda params, run: run.train, "rejected", "--data"),
        (lambda params, run: None, "aborted", "nor any other"),
        (full_disk, "aborted", "Free some disk space"),
    ],
)
def test_misuse_is_named(work, train, outcome, words):
    ended, _ = work(train)
    assert ended.outcome == outcome
    assert words in ended.failure.message


def test_epochs_need_a_length(work):
    assert "--epochs" in work(learner(), epochs=None)[0].failure.message


def reports_each_batch(params, run):
    state = {}
    run.keep(state)
    for epoch in run.epochs():
        for state["at"], score in [((epoch, 0), 100 * epoch), ((epoch, 1), -abs(epoch - 2))]:
            run.report(score=score)


def keeps_after_reporting(params, run):
    for epoch in run.epochs():
        run.report(score=-abs(epoch - 2))
        run.keep({"at": (epoch, 1)})


def keeps_only_the_last(params, run):
    for epoch in run.epochs():
        run.report(score=-abs(epoch - 2))
    run.keep({"at": (epoch, 1)})


@pytest.mark.parametrize(
    ("train", "kept"),
    [(reports_each_batch, {"at": (2, 1)}), (keeps_after_reporting, {"at": (2, 1)}), (keeps_only_the_last, None)],
)
def test_what_is_kept_is_of_the_selected_epoch_or_nothing(work, tmp_path, train, kept):
    work(train)
    assert load_checkpoint(next(tmp_path.glob("checkpoints/*"))).selected == kept


def test_a_job_leaves_its_process_as_it_found_it(work, tmp_path):
    models, before = [], (Path.cwd(), random.getstate())

    def train(params, run):
        os.chdir(tmp_path)
        model = torch.nn.Linear(1, 1)
        models.append(weakref.ref(model))
        for _ in run.epochs(model):
            run.report(score=random.random())

    work(train, stop=2)
    assert (Path.cwd(), random.getstate()) == before
    assert models[0]() is None


SCORES = [1, 2, 1, 1, 1, 9]


def stops_early(params, run):
    best, waited = -float("inf"), 0
    for epoch in run.epochs({}):
        run.report(score=SCORES[epoch])
        best, waited = (SCORES[epoch], 0) if SCORES[epoch] > best else (best, waited + 1)
        if waited == 3:
            break


def stops_early_with_a_dict(params, run):
    began, score, steps = time.time(), 0, 10 * run.start_epoch
    for epoch in run.epochs(seen := {"best": 0, "waited": 0}):
        score = SCORES[epoch]
        steps += 10
        run.report(score=score, seconds=time.time() - began)
        seen.update({"best": score, "waited": 0} if score > seen["best"] else {"waited": seen["waited"] + 1})
        if seen["waited"] == 3:
            break


@pytest.mark.parametrize(("train", "trained"), [(stops_early, 5), (stops_early_with_a_dict, 1)])
def test_early_stopping_is_not_reset_by_a_pause(work, train, trained):
    work(train, stop=4)
    result = work(train, resume=True)
    assert (result[0].trained, scores(result)) == (trained, SCORES[:5])

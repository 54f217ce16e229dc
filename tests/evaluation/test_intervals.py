import numpy as np
import pytest

from orchestrator.evaluation import summarise


def mae(errors, subject, seed=0):
    return summarise(np.zeros(len(subject)), errors, subject, ["mae"], seed=seed)["mae"]


def test_the_interval_has_the_width_that_theory_gives():
    errors = np.random.default_rng(0).uniform(size=400)
    summary = mae([errors], np.arange(400))
    assert (summary["mean"], summary["sd"]) == (pytest.approx(errors.mean()), None)
    assert summary["high"] - summary["low"] == pytest.approx(2 * 1.96 * errors.std() / 20, rel=0.08)
    assert summary == mae([errors], np.arange(400)) != mae([errors], np.arange(400), seed=1)


def test_repeated_visits_do_not_narrow_the_interval():
    errors, subject = np.random.default_rng(0).uniform(size=30), np.arange(30).astype(str)
    assert mae([errors.repeat(6)], subject.repeat(6)) == pytest.approx(mae([errors], subject))


def test_the_interval_carries_the_spread_between_seeds():
    summary = mae([np.full(20, 1.0), np.full(20, 3.0)], np.arange(20))
    assert summary == pytest.approx({"mean": 2, "sd": np.sqrt(2), "low": 1, "high": 3})


def test_fewer_than_ten_subjects_give_no_interval():
    assert mae([np.ones(90)], np.arange(90) % 9) == {"mean": 1, "sd": None, "low": None, "high": None}


@pytest.mark.filterwarnings("error")
def test_a_rare_class_has_an_interval_and_an_absent_one_nothing():
    positive = np.linspace(0, 1, 12)
    probabilities = np.stack([1 - positive, positive], axis=1)
    rare = summarise(np.arange(12) == 8, [probabilities], np.arange(12), seed=0)["auc"]
    assert rare["low"] < rare["mean"] < rare["high"]
    absent = summarise(np.zeros(12), [probabilities], np.arange(12), seed=0)
    assert set(absent["auc"].values()) == {None}
    assert absent["accuracy"]["mean"] == 0.5

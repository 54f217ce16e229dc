"""The default sampler, on made-up curves whose optimum is known."""

import math
from itertools import combinations
from statistics import fmean, median

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.record.events import History
from orchestrator.search.curve_sampler import CurveSampler
from orchestrator.search.model import tame

SQUARE = {"x": {"low": 0, "high": 1}, "y": {"low": 0, "high": 1}}
MIXED = {
    "kind": ["a", "b", "c"],
    "lr": {"low": 1e-6, "high": 1, "log": True},
    "depth": {"low": 1, "high": 12, "int": True},
    "momentum": {"low": 0, "high": 1, "when": {"kind": ["b"]}},
}


def bowl(params, replicate=0, fold=0, epoch=26):
    return 1 - math.dist((params["x"], params["y"]), (0.8, 0.3)) - 1 / (epoch + 1)


def test_it_finds_the_optimum_of_a_mixed_conditional_space(simulation):
    def curve(params, *_):
        kind = 1 - abs(params["momentum"] - 0.9) if params["kind"] == "b" else 0
        return kind - abs(math.log10(params["lr"]) + 3) / 3 - abs(params["depth"] - 8) / 8

    sweep = simulation(curve, MIXED, epochs=1).run(trials=70)
    assert all(("momentum" in params) == (params["kind"] == "b") for params in sweep.params)
    assert curve(sweep.winner.params) > 0.85


def test_it_keeps_away_from_divergence(simulation):
    sweep = simulation(lambda params, *rest: math.nan if params["y"] > 0.45 else bowl(params, *rest), SQUARE)
    late = sweep.run(trials=70).state.trials[30:]
    assert fmean(trial.fault == "diverged" for trial in late) < 0.3  # 0.55 for random search
    assert bowl(sweep.winner.params) > 0.9


def test_it_leaves_a_plateau(simulation):
    sweep = simulation(lambda params, *rest: max(bowl(params), 0.75), SQUARE).run(trials=60)
    assert bowl(sweep.winner.params) > 0.9


def test_proposals_that_run_together_are_spread_apart(simulation):
    sweep = simulation(bowl, SQUARE, epochs=1).run(trials=12).run(8, trials=20)
    points = [(params["x"], params["y"]) for params in sweep.params[12:]]
    assert median(math.dist(*pair) for pair in combinations(points, 2)) > 0.1


def test_new_trials_go_further_when_early_epochs_mislead(simulation):
    def curve(params, replicate, fold, epoch):
        return -params["x"] if epoch < 1 else 1 + params["x"]

    sweep = simulation(curve).run(budget=700)
    assert min(trial.epochs for trial in sweep.state.trials[-10:]) > 1
    assert sweep.winner.params["x"] > 0.95


def warm(simulation, configurations, seed, trials):
    history = History(configurations=configurations, split={}) if configurations else None
    return bowl(simulation(bowl, SQUARE, history=history, epochs=1, seed=seed).run(trials=trials).winner.params)


def test_history_helps_and_misleading_history_costs_little(simulation):
    ranked = [{"x": x, "y": y} for x, y in np.random.default_rng(0).random((40, 2)).tolist()]
    ranked.sort(key=bowl, reverse=True)
    cold, right = (fmean(warm(simulation, each, seed, 8) for seed in range(4)) for each in (None, ranked))
    assert right > cold + 0.05
    cold, wrong = (fmean(warm(simulation, each, seed, 35) for seed in range(4)) for each in (None, ranked[::-1]))
    assert wrong > cold - 0.03


def test_history_from_another_space_is_brought_into_this_one(simulation):
    earlier = [{"lr": 5.0, "kind": "b", "gone": 1}, {"lr": "high", "kind": "z", "depth": 3.4}]
    history = History(configurations=earlier, split={})
    first, second, *_ = simulation(lambda p, *_: p["lr"], MIXED, history=history).run(trials=12).params
    assert (first["lr"], first["kind"], second["depth"]) == (1, "b", 3)
    assert "gone" not in first


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_it_is_an_ordinary_optuna_sampler(direction):
    def objective(trial):
        params = {name: trial.suggest_float(name, 0, 1) for name in "xy"}
        trial.suggest_categorical("idle", ["a", None])
        return bowl(params) * (1 if direction == "maximize" else -1)

    study = optuna.create_study(sampler=CurveSampler(seed=0), direction=direction)
    study.optimize(objective, n_trials=35)
    assert bowl(study.best_params) > 0.9


@given(st.lists(st.floats(allow_nan=False, max_value=1.7e308), min_size=1, max_size=30))
def test_taming_keeps_the_order_of_any_scores(scores):
    tamed = tame(np.array(scores))
    assert np.isfinite(tamed).all()
    assert (np.diff(tamed[np.argsort(scores)]) >= -1e-9).all()

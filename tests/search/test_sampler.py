import math
from statistics import median

import pytest

from orchestrator.space import identity

SAMPLERS = ["auto", "tpe", "random", "grid"]
FINITE = {
    "x": {"low": 0.1, "high": 0.5, "step": 0.1, "default": 0.3},
    "n": {"low": 1, "high": 3, "int": True, "log": True},
    "o": {"values": ["adam", "sgd"], "default": "sgd"},
    "m": {"values": [0.8, 0.9], "when": {"o": ["sgd"]}},
}


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_finite_space_is_covered_once_defaults_first(simulation, sampler):
    sweep = simulation(space=FINITE, sampler=sampler, epochs=1).run(3, trials=20).run(3, trials=100)
    assert len(set(map(identity, sweep.params))) == len(sweep.params) == 5 * 3 * 3
    assert (sweep.params[0]["x"], sweep.params[0]["o"]) == (0.3, "sgd")
    assert all(("m" in params) == (params["o"] == "sgd") for params in sweep.params)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_the_seed_decides_the_proposals(simulation, sampler):
    one, again, other = (simulation(space=FINITE, sampler=sampler, seed=s).run(trials=15).params for s in (1, 1, 2))
    assert one == again != other


@pytest.mark.parametrize("mode", ["max", "min"])
@pytest.mark.parametrize("epochs", [1, 27])
@pytest.mark.parametrize("sampler", ["auto", "tpe"])
def test_a_sampler_closes_in_on_the_optimum(simulation, mode, epochs, sampler):
    def curve(params, *_):
        return abs(math.log10(params["x"]) + 3) * (1 if mode == "min" else -1)

    space = {"x": {"low": 1e-8, "high": 1, "log": True}}
    sweep = simulation(curve, space, mode=mode, epochs=epochs, sampler=sampler).run(trials=60)
    assert median(abs(curve(params)) for params in sweep.params[40:]) < 1  # 2 for random search
    assert abs(curve(sweep.winner.params)) < 0.1


def test_a_score_at_an_early_epoch_is_not_set_against_one_at_the_end(simulation):
    """Every curve falls below every first epoch's score, were the last value what the sampler saw."""
    sweep = simulation(lambda params, _, __, epoch: params["x"] - 10 * epoch).run(trials=60)
    assert median(params["x"] for params in sweep.params[40:]) > 0.8

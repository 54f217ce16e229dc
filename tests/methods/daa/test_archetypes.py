from itertools import islice, pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from orchestrator_methods.daa.archetypes import descend, factorise, inner_start
from orchestrator_methods.daa.distinct import distinct_archetypes
from orchestrator_methods.daa.layers import dictionaries
from orchestrator_methods.daa.parameters import DAA
from orchestrator_methods.daa.simplex import project
from orchestrator_methods.daa.simulation import simulated_fields

FIELDS = simulated_fields(75)[0]


def fit(points, count, seed=0, sweeps=100, tolerance=1e-4):
    start = inner_start(len(points), count, np.random.default_rng(seed))
    return factorise(points, start, sweeps=sweeps, tolerance=tolerance)


def errors(points, atoms):
    return np.square(points - project(points, atoms) @ atoms).sum(1)


def assert_on_simplex(rows):
    assert rows.min() >= 0
    np.testing.assert_allclose(rows.sum(1), 1, atol=1e-9, rtol=0)


def test_each_sweep_is_feasible_and_its_true_objective_does_not_rise():
    objectives = []
    for factors in islice(descend(FIELDS, inner_start(len(FIELDS), 12, np.random.default_rng(0))), 40):
        assert_on_simplex(factors.codes)
        assert_on_simplex(factors.mixtures)
        objectives.append(np.square(FIELDS - factors.codes @ factors.mixtures @ FIELDS).sum())
        assert factors.objective == pytest.approx(objectives[-1], rel=1e-9)
    assert (np.diff(objectives) <= 0).all()
    assert objectives[-1] < 0.8 * objectives[0]


def test_the_default_stop_is_near_where_sweeps_without_end_lead():
    stopped, converged = fit(FIELDS, 12), fit(FIELDS, 12, sweeps=300, tolerance=0)
    assert converged.objective < stopped.objective < 1.005 * converged.objective
    assert errors(FIELDS, converged.mixtures @ FIELDS).sum() == pytest.approx(converged.objective, rel=1e-6)


def test_one_archetype_is_the_mean():
    np.testing.assert_allclose(fit(FIELDS, 1).mixtures @ FIELDS, [FIELDS.mean(0)], atol=1e-3)


def test_a_triangles_corners_are_recovered():
    corners = np.array([[0.0, 0], [1, 3], [4, 1]])
    points = np.vstack([corners, np.random.default_rng(0).dirichlet(np.ones(3), 100) @ corners])
    best = min((fit(points, 3, seed, tolerance=0) for seed in range(3)), key=lambda factors: factors.objective)
    assert best.objective < 1e-9
    np.testing.assert_allclose(sorted((best.mixtures @ points).tolist()), corners, atol=1e-6)


@pytest.mark.parametrize("points", [FIELDS[:8], np.repeat(FIELDS[:3], 5, axis=0), np.ones((10, 4))])
def test_with_an_archetype_for_each_different_point_the_fit_is_exact(points):
    factors = fit(points, 8)
    assert_on_simplex(factors.mixtures)
    np.testing.assert_allclose(factors.codes @ factors.mixtures @ points, points, atol=1e-3)


def layered(depth):
    """The dictionaries, and the layers behind them."""
    layers = []

    def stage(function, **arguments):
        np.random.seed(0)
        layers.append(function(**arguments))
        return layers[-1]

    return dictionaries(SimpleNamespace(stage=stage), FIELDS, DAA(archetypes=10, depth=depth)), layers


def test_each_dictionary_lies_in_the_hull_of_the_one_before():
    found, layers = layered(4)
    assert [each.shape for each in found] == [(10, 76)] * 4
    np.testing.assert_allclose(found[2], layers[2].atoms @ layers[1].atoms @ layers[0].atoms)
    for layer in layers[1:]:
        assert_on_simplex(layer.atoms)
    for outer, inner in pairwise(found):
        assert errors(inner, outer).max() < 1e-9
        assert (errors(FIELDS, inner) >= errors(FIELDS, outer) - 1e-6).all()
    assert errors(FIELDS, found[-1]).sum() > errors(FIELDS, found[0]).sum()


def test_a_deeper_layer_ends_at_least_as_low_as_from_a_random_start():
    first, second = layered(2)[1]
    assert np.square(first.codes - second.codes @ second.atoms).sum() <= 1.01 * fit(first.codes, 10).objective


def test_a_deep_fit_begins_with_the_shallow_one():
    np.testing.assert_array_equal(layered(4)[0][:2], layered(2)[0])


def test_an_archetype_is_shown_unless_a_heavier_kept_one_is_like_it():
    def wave(degrees):
        """Two of these correlate by the cosine of the angle between them."""
        return np.cos(np.linspace(0, 2 * np.pi, 12, endpoint=False) + np.radians(degrees))

    dictionary = np.array([wave(40), 30 + 5 * wave(20), wave(0), wave(180), np.zeros(12)])
    codes = np.array([[0.3, 0.3, 0.3, 0.1, 0], [0.1, 0.2, 0.5, 0.1, 0.1]])
    assert distinct_archetypes(dictionary, codes) == [2, 0, 3, 4]
    assert distinct_archetypes(dictionary[:1], np.ones((2, 1))) == [0]

import numpy as np
import pytest
from scipy.special import expit

from orchestrator_methods.daa.rvm import fit_rvm, kernel, laplace, probability, sparse_bayes


def ring(rows, seed):
    """Points, classes, and the true probability of the positive class, which lies outside a circle."""
    random = np.random.default_rng(seed)
    points = random.normal(size=(rows, 2))
    truth = expit(4 * (np.hypot(*points.T) - 1.4))
    return points, (random.random(rows) < truth).astype(np.int64), truth


def test_the_kernel_is_scaled_by_the_number_of_points():
    values = kernel(np.zeros((1, 4)), np.array([[1.0, 1, 1, 1], [0, 0, 0, 0]]), 0.5)
    np.testing.assert_allclose(values, [[np.exp(-4), 1, 1]])


def test_a_few_vectors_recover_the_true_probabilities():
    machine = fit_rvm(*ring(400, 0)[:2], 0.9)
    fresh, _, truth = ring(400, 1)
    assert 1 <= len(machine["vectors"]) <= 12
    assert np.abs(probability(machine, fresh, 0.9) - truth).mean() < 0.06


def test_the_evidence_is_the_integral_over_the_weight():
    points, target, _ = ring(200, 0)
    column, weights = kernel(points, np.zeros((1, 2)), 0.9)[:, :1], np.linspace(-10, 10, 4001)
    likelihood = expit((2 * target[:, None] - 1) * column * weights).prod(axis=0)
    integral = np.trapezoid(likelihood * np.exp(-(weights**2) / 8) / np.sqrt(8 * np.pi), weights)
    assert laplace(column, target, np.array([4.0]), np.zeros(1)).evidence == pytest.approx(np.log(integral), abs=0.01)


def test_it_finds_the_columns_that_matter():
    random = np.random.default_rng(0)
    design = np.column_stack([random.normal(size=(2000, 20)), np.ones(2000)])
    truth = np.zeros(21)
    truth[[3, 11, 20]] = 2, -1.5, 0.5
    weights = sparse_bayes(design, (random.random(2000) < expit(design @ truth)).astype(int)).weights
    np.testing.assert_allclose(weights, truth, atol=0.2)
    assert (weights == 0).sum() >= 9


@pytest.mark.parametrize("width", [1e-3, 1e3])
def test_a_useless_kernel_still_gives_probabilities(width):
    points, target, _ = ring(100, 0)
    probabilities = probability(fit_rvm(points, target, width), ring(50, 1)[0], width)
    assert ((probabilities > 0) & (probabilities < 1)).all()
    assert np.ptp(probabilities) < 0.01


def test_separable_classes_with_repeated_rows():
    points, target = np.repeat([[-1.0], [-2], [1], [2]], 10, axis=0), np.repeat([0, 1], 20)
    np.testing.assert_allclose(probability(fit_rvm(points, target, 0.9), points, 0.9), target, atol=0.1)

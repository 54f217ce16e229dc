import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import Lasso
from sklearn.svm import SVR

from orchestrator_methods.dmm_aae.fitting import convex_weights
from orchestrator_methods.dmm_aae.members import FILLERS, MODELS
from orchestrator_methods.dmm_aae.sample import Sample, zero_filled

SVR_SETTINGS = {"svr_c": 3, "svr_epsilon": 0.05, "kernel_scale": 0.5}
GP = GaussianProcessRegressor(ConstantKernel() * RBF(10**0.5) + WhiteKernel(0.3))


@pytest.fixture
def complete(sample):
    return sample.rows(np.arange(20, 60))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "settings", "reference"),
    [
        ("rf", {"trees": 7, "rf_features": 0.5}, RandomForestRegressor(7, max_features=0.5, random_state=0)),
        ("svr", SVR_SETTINGS, SVR(C=3, epsilon=0.05, gamma=0.5 / 10)),
        ("svr", SVR_SETTINGS | {"svr_epsilon": 10}, SVR(C=3, epsilon=10, gamma=0.5 / 10)),
        ("gpr", {}, GP),
        ("plsr", {"components": 3}, PLSRegression(3, scale=False)),
        ("plsr", {"components": 99}, PLSRegression(10, scale=False)),
        ("imsf", {"sparsity": 0.05}, Lasso(0.05, tol=1e-8)),  # with one pattern
    ],
)
def test_the_arrays_predict_what_scikit_learn_does(model, settings, reference, sample, complete):
    np.random.seed(0)
    state, x = MODELS[model].fit(complete, **settings), zero_filled(sample.x)
    expected = reference.fit(np.hstack(complete.x, dtype=float), complete.y).predict(np.hstack(x, dtype=float))
    np.testing.assert_allclose(MODELS[model].apply(state, x), expected, atol=1e-3)


@pytest.mark.parametrize("noisy", [0, 1])
def test_mkl_turns_from_a_modality_of_noise(noisy, complete):
    complete.x[noisy][:] = np.random.default_rng(1).normal(size=complete.x[noisy].shape)
    fitted, held = complete.rows(np.arange(25)), complete.rows(np.arange(25, 40))
    state = MODELS["mkl"].fit(fitted, inner=[(fitted, held)], **SVR_SETTINGS)
    assert abs(state["beta"] - noisy) <= 0.2
    assert np.abs(MODELS["mkl"].apply(state, held.x) - held.y).mean() < 0.3


def test_imsf_has_a_model_for_each_pattern_and_drops_a_feature_from_all_at_once(sample):
    sample.x[0][10:, 0] = np.random.default_rng(1).normal(0, 0.3, 50)
    state = MODELS["imsf"].fit(sample, sparsity=0.05)
    first, second, both = state["coefficients"] != 0
    assert not first[6:].any() and not second[:6].any() and not both[0]
    assert np.array_equal(first | second, both)
    assert np.abs(MODELS["imsf"].apply(state, sample.x) - sample.y).mean() < 0.25


def test_imsf_predicts_patterns_that_it_never_saw(sample, complete):
    state = MODELS["imsf"].fit(complete, sparsity=0.01)
    np.testing.assert_allclose(
        MODELS["imsf"].apply(state, sample.x), MODELS["imsf"].apply(state, zero_filled(sample.x))
    )


@pytest.mark.parametrize(
    ("errors", "expected"),
    [([[1, -3], [1, -3]], [0.75, 0.25]), ([[1, 2], [-1, -2]], [1, 0]), ([[1, 0], [0, 2]], [0.8, 0.2])],
)
def test_convex_weights(errors, expected):
    np.testing.assert_allclose(convex_weights(np.array(errors, float)), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("filler", "settings", "cells"),
    [
        ("knn", {"neighbours": 2}, np.multiply),
        ("iterative_svd", {"rank": 1}, np.multiply),
        ("biscaler", {}, np.add),
    ],
)
def test_a_filler_recovers_the_structure_that_it_assumes_row_by_row(filler, settings, cells, sample):
    random = np.random.default_rng(0)
    truth = cells.outer(random.uniform(-2, 2, 60), random.uniform(0.5, 1.5, 10)) + random.normal(0, 0.01, (60, 10))
    gaps = np.isnan(np.hstack(sample.x))
    train = Sample(np.hsplit(np.where(gaps, np.nan, truth).astype(np.float32), [6]), sample.y)
    state = FILLERS[filler].fit(train, **settings)
    filled = np.hstack(FILLERS[filler].apply(state, train.x))
    assert np.abs(filled - truth)[gaps].mean() < 0.15 * np.abs(truth)[gaps].mean()
    assert np.array_equal(filled[~gaps], np.hstack(train.x)[~gaps])
    np.testing.assert_allclose(np.hstack(FILLERS[filler].apply(state, train.rows([3]).x)), filled[[3]], atol=1e-5)

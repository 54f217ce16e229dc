"""The classical baselines, fitted by scikit-learn and kept as arrays. Each `fit_` function is a stage."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVR

from .sample import Blocks, Sample, State, split_like
from .trees import mean_of_trees, tree_arrays

BETAS = np.linspace(0, 1, 11)


def fit_rf(train: Sample, *, trees: int, rf_features: float) -> State:
    forest = RandomForestRegressor(trees, max_features=rf_features).fit(np.hstack(train.x), train.y)
    return tree_arrays(forest.estimators_)


def predict_rf(state: State, x: Blocks) -> np.ndarray:
    return mean_of_trees(state, np.hstack(x))


def fit_plsr(train: Sample, *, components: int) -> State:
    x = _joined(train.x)
    # Components beyond the rank of the data would be made of rounding error.
    rank = np.linalg.matrix_rank((x - x.mean(0)).astype(np.float32))
    if rank == 0:
        return {"coefficients": np.zeros(x.shape[1]), "intercept": train.y.mean()}
    model = PLSRegression(min(components, int(rank)), scale=False).fit(x, train.y)
    return {"coefficients": model.coef_[0], "intercept": model.predict(np.zeros_like(x[:1]))[0]}


def predict_plsr(state: State, x: Blocks) -> np.ndarray:
    return _joined(x) @ state["coefficients"] + state["intercept"]


def fit_svr(train: Sample, *, svr_c: float, svr_epsilon: float, kernel_scale: float) -> State:
    x = _joined(train.x)
    model = SVR(kernel="precomputed", C=svr_c, epsilon=svr_epsilon).fit(_rbf(x, x, kernel_scale), train.y)
    return _expansion(model, x, kernel_scale)


def fit_gpr(train: Sample) -> State:
    """The kernel's amplitude, length and noise maximise the marginal likelihood."""
    x = _joined(train.x)
    kernel = ConstantKernel() * RBF(x.shape[1] ** 0.5) + WhiteKernel(0.3)
    # On a nearly linear target the length runs to its bound, which does no harm.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = GaussianProcessRegressor(kernel).fit(x, train.y)
    amplitude, length = model.kernel_.k1.k1.constant_value, model.kernel_.k1.k2.length_scale
    return {"points": x, "duals": amplitude * model.alpha_, "intercept": 0.0, "scale": x.shape[1] / (2 * length**2)}


def predict_kernel(state: State, x: Blocks) -> np.ndarray:
    return _rbf(_joined(x), state["points"], float(state["scale"])) @ state["duals"] + state["intercept"]


def fit_mkl(
    train: Sample, *, inner: Sequence[tuple[Sample, Sample]], svr_c: float, svr_epsilon: float, kernel_scale: float
) -> State:
    """SVR on βK_1 + (1 - β)K_2, with the β of least absolute error on the held-out rows of the inner folds."""
    model, errors = SVR(kernel="precomputed", C=svr_c, epsilon=svr_epsilon), np.zeros(len(BETAS))
    for fitted, held in inner:
        within, across = _kernels(fitted.x, fitted.x, kernel_scale), _kernels(held.x, fitted.x, kernel_scale)
        for index, beta in enumerate(BETAS):
            model.fit(_mixed(within, beta), fitted.y)
            errors[index] += np.abs(model.predict(_mixed(across, beta)) - held.y).sum()
    beta = BETAS[errors.argmin()]
    model.fit(_mixed(_kernels(train.x, train.x, kernel_scale), beta), train.y)
    return {**_expansion(model, _joined(train.x), kernel_scale), "beta": beta}


def predict_mkl(state: State, x: Blocks) -> np.ndarray:
    kernels = _kernels(x, split_like(state["points"], x), float(state["scale"]))
    return _mixed(kernels, state["beta"]) @ state["duals"] + state["intercept"]


def _joined(x: Blocks) -> np.ndarray:
    return np.hstack(x, dtype=np.float64)


def _rbf(x: np.ndarray, points: np.ndarray, scale: float) -> np.ndarray:
    if not len(points):  # every error lay within epsilon
        return np.zeros((len(x), 0))
    return rbf_kernel(x.astype(np.float64), points.astype(np.float64), gamma=scale / x.shape[1])


def _kernels(x: Blocks, points: Blocks, scale: float) -> list[np.ndarray]:
    return [_rbf(block, others, scale) for block, others in zip(x, points, strict=True)]


def _mixed(kernels: Sequence[np.ndarray], beta: float) -> np.ndarray:
    return beta * kernels[0] + (1 - beta) * kernels[1]


def _expansion(model: SVR, x: np.ndarray, scale: float) -> State:
    return {"points": x[model.support_], "duals": model.dual_coef_[0], "intercept": model.intercept_[0], "scale": scale}

"""A Gaussian process of score against parameters and effort."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Kernel, Matern, WhiteKernel

_MOST_FITTED = 120  # points that hyperparameters are fitted to
_FITTING_STEPS = 12
_FLOOR = 0.35  # the quantile below which one bad value is as bad as another
_RANK_SHARE = 0.3


def tame(scores: np.ndarray) -> np.ndarray:
    """Scores on a scale that a Gaussian process can bear, where minus infinity is merely the worst.

    Ranks alone would magnify the ripples of a plateau, and values alone would let a few disasters hide the rest.
    """
    ranks = _standard(ndtri((rankdata(scores) - 0.5) / len(scores)))
    finite = scores[np.isfinite(scores)]
    if not len(finite):
        return ranks
    floor = np.quantile(finite, _FLOOR, method="lower")
    above = scores.clip(floor) / 2 - floor / 2
    return _standard(_RANK_SHARE * ranks + (1 - _RANK_SHARE) * _standard(above / (above.max() or 1)))


class Model:
    """The last column of its inputs is the effort, from 0 to 1."""

    def __init__(self, inputs: np.ndarray, scores: np.ndarray, kernel: Sequence[float], *, refit: bool) -> None:
        """`kernel` holds hyperparameters from an earlier fit, or is empty."""
        centre, spread = _prior(inputs.shape[1] - 1)
        self.kernel = tuple(kernel if len(kernel) == len(centre) else centre.tolist())

        def optimiser(objective: Callable[..., Any], theta: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, float]:
            def penalised(theta: np.ndarray) -> tuple[float, np.ndarray]:
                value, gradient = objective(theta)
                gap = (theta - centre) / spread
                return value + gap @ gap / 2, gradient + gap / spread

            found = minimize(
                penalised, theta, jac=True, bounds=bounds, options={"maxfun": _FITTING_STEPS, "ftol": 1e-3}
            )
            return found.x, found.fun

        if refit:
            some = np.linspace(0, len(scores) - 1, min(len(scores), _MOST_FITTED)).astype(int)
            with warnings.catch_warnings(action="ignore"):  # that a hyperparameter is at its bound
                fitted = GaussianProcessRegressor(_kernel(self.kernel), optimizer=optimiser).fit(
                    inputs[some], scores[some]
                )
            self.kernel = tuple(fitted.kernel_.theta.tolist())
        whole = _kernel(self.kernel)
        self._smooth, self._inputs = whole.k1.k1, inputs
        self._root = cholesky(whole(inputs), lower=True, check_finite=False)
        self._weights = cho_solve((self._root, True), scores, check_finite=False)

    def mean(self, inputs: np.ndarray) -> np.ndarray:
        return self._smooth(inputs, self._inputs) @ self._weights

    def sd(self, inputs: np.ndarray, pending: np.ndarray) -> np.ndarray:
        """Of the smooth part. Near a pending input, it is what it will be once that is known."""
        cross = self._smooth(inputs, self._inputs)
        explained = solve_triangular(self._root, cross.T, lower=True, check_finite=False)
        whole = self._smooth.k1.constant_value
        variance = (whole - np.einsum("ij,ij->j", explained, explained)).clip(1e-12)
        if len(pending):
            theirs = solve_triangular(self._root, self._smooth(self._inputs, pending), lower=True)
            shared = self._smooth(pending, inputs) - theirs.T @ explained
            among = self._smooth(pending) - theirs.T @ theirs + 1e-3 * np.eye(len(pending))
            variance = (variance - np.einsum("ij,ij->j", shared, np.linalg.solve(among, shared))).clip(1e-12)
        return np.sqrt(variance)


def _kernel(logarithms: Sequence[float]) -> Kernel:
    size, *lengths, luck, noise = np.exp(logarithms)
    smooth = ConstantKernel(size, (0.02, 50)) * Matern(np.array(lengths), (0.03, 100), nu=2.5)
    # A configuration's own luck lasts from one level to the next, and says nothing of its neighbours.
    own = ConstantKernel(luck, (1e-4, 2)) * RBF([1e-4] * (len(lengths) - 1) + [1.0], "fixed")
    return smooth + own + WhiteKernel(noise, (1e-4, 2))


def _prior(columns: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and sd of the logarithm of each hyperparameter. Length scales grow with the number of columns."""
    length = 0.8 * columns**0.5
    return np.log([1.0, *[length] * columns, 2.0, 0.03, 0.02]), np.array([*[1.0] * (columns + 2), 1.5, 1.5])


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)

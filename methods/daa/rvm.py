"""A relevance vector machine: sparse Bayesian logistic regression on the columns of a Gaussian kernel.

Each weight has a prior variance, 0 for most, chosen by Tipping and Faul's sequential rule. Finding the posterior's
mode and every column's statistics there is the costly part, so it is done once a round and not once a column.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import expit, log_expit
from sklearn.metrics.pairwise import rbf_kernel

ROUNDS = 200
PATIENCE = 5  # rounds without a gain
GAIN = 1e-2  # the least that counts, in log evidence
INTERCEPT_VARIANCE = 1e4


@dataclass(frozen=True)
class Posterior:
    """Laplace's approximation."""

    weights: np.ndarray  # of every column
    probabilities: np.ndarray
    factor: np.ndarray  # Cholesky factor of the precision of the weights in use
    evidence: float  # log marginal likelihood


def kernel(features: np.ndarray, vectors: np.ndarray, width: float) -> np.ndarray:
    """exp(−‖x − x′‖² / (d·w²)), and a last column of ones for the intercept."""
    gamma = 1 / (features.shape[1] * width**2)
    columns = [rbf_kernel(features, vectors, gamma=gamma)] if len(vectors) else []
    return np.column_stack([*columns, np.ones(len(features))])


def fit_rvm(features: np.ndarray, target: np.ndarray, width: float) -> dict[str, np.ndarray]:
    """The relevance vectors, their weights with the intercept last, and the threshold of a positive decision."""
    weights = sparse_bayes(kernel(features, features, width), target).weights
    relevant = np.flatnonzero(weights[:-1])
    # Deciding at the prevalence weighs the classes equally, as the bag does.
    return {"vectors": features[relevant], "weights": weights[[*relevant, -1]], "threshold": target.mean(keepdims=True)}


def probability(machine: Mapping[str, np.ndarray], features: np.ndarray, width: float) -> np.ndarray:
    return expit(kernel(features, machine["vectors"], width) @ machine["weights"])


def sparse_bayes(design: np.ndarray, target: np.ndarray) -> Posterior:
    """The posterior of the highest evidence found. The last column is always in use."""
    variances = np.zeros(design.shape[1])
    variances[-1] = INTERCEPT_VARIANCE
    best = now = laplace(design, target, variances, np.zeros(design.shape[1]))
    stalled = 0
    for _ in range(ROUNDS):
        revised = _revise(design, target, variances, now)
        if stalled == PATIENCE or np.array_equal(revised, variances):
            break
        variances, now = revised, laplace(design, target, revised, now.weights)
        stalled = 0 if now.evidence > best.evidence + GAIN else stalled + 1
        best = max(best, now, key=lambda posterior: posterior.evidence)
    return best


def laplace(design: np.ndarray, target: np.ndarray, variances: np.ndarray, start: np.ndarray) -> Posterior:
    """Newton's method for the mode, with steps halved until they gain."""
    used = np.flatnonzero(variances)
    columns, precisions, mode = design[:, used], 1 / variances[used], start[used]

    def log_joint(weights: np.ndarray) -> float:
        return log_expit((2 * target - 1) * (columns @ weights)).sum() - precisions @ weights**2 / 2

    for _ in range(100):
        probabilities = expit(columns @ mode)
        scaled = columns * np.sqrt(probabilities * (1 - probabilities))[:, None]
        factor = np.linalg.cholesky(scaled.T @ scaled + np.diag(precisions))
        gradient = solve_triangular(factor, columns.T @ (target - probabilities) - precisions * mode, lower=True)
        if gradient @ gradient < 1e-10:
            break
        step, before = solve_triangular(factor.T, gradient), log_joint(mode)
        while log_joint(mode + step) < before:
            step /= 2
        mode = mode + step
    weights = np.zeros(len(variances))
    weights[used] = mode
    evidence = log_joint(mode) + np.log(precisions).sum() / 2 - np.log(factor.diagonal()).sum()
    return Posterior(weights, probabilities, factor, evidence)


def _revise(design: np.ndarray, target: np.ndarray, variances: np.ndarray, posterior: Posterior) -> np.ndarray:
    """Set one variance after another, the largest gain first, under the Gaussian approximation at the mode.

    With C the covariance of the targets, a column φ has sparsity φᵀC⁻¹φ and quality φᵀC⁻¹t. Each change of a variance
    alters C⁻¹ by rank one.
    """
    variances, used = variances.copy(), np.flatnonzero(variances)
    curvature = posterior.probabilities * (1 - posterior.probabilities)
    products = (design[:, used].T * curvature) @ design
    known = dict(zip(used.tolist(), products, strict=True))
    steps = 4 + len(used)
    # Φᵀ·C⁻¹·Φ is Φᵀ·diag(curvature)·Φ less the outer product of each of these rows, times its factor.
    rows, factors = np.zeros((len(used) + steps, len(variances))), np.ones(len(used) + steps)
    rows[: len(used)] = solve_triangular(posterior.factor, products, lower=True)
    alone = np.einsum("i,ij,ij->j", curvature, design, design)
    sparsity, quality = alone - np.square(rows).sum(axis=0), (target - posterior.probabilities) @ design
    for at in range(len(used), len(rows)):
        wanted, gains = _best_variances(sparsity, quality, variances)
        gains[-1] = 0
        gains[(sparsity < 1e-10 * alone) & (wanted > variances)] = 0  # within rounding of the columns in use
        if gains[column := int(gains.argmax())] < GAIN:
            break
        if column not in known:
            known[column] = (design[:, column] * curvature) @ design
        change = wanted[column] - variances[column]
        rows[at] = known[column] - (factors[:at] * rows[:at, column]) @ rows[:at]
        factors[at] = change / (1 + change * sparsity[column])
        quality -= factors[at] * quality[column] * rows[at]
        sparsity -= factors[at] * rows[at] ** 2
        variances[column] = wanted[column]
    return variances


def _best_variances(sparsity: np.ndarray, quality: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column, with the others fixed: the variance of highest evidence, and what it gains."""
    with np.errstate(all="ignore"):
        s, q = (statistic / (1 - variances * sparsity) for statistic in (sparsity, quality))  # without the column
        wanted = np.maximum(q**2 - s, 0) / s**2
        after, before = (q**2 * each / (1 + each * s) - np.log1p(each * s) for each in (wanted, variances))
        return wanted, np.where((s > 0) & np.isfinite(after - before), (after - before) / 2, 0)

"""Incomplete multi-source feature learning: a linear model for each pattern of available modalities."""

from __future__ import annotations

import numpy as np

from .sample import Blocks, Sample, State, observed, zero_filled

PATTERNS = np.array([[1, 0], [0, 1], [1, 1]])
TOLERANCE = 1e-6
MOST_STEPS = 5000


def fit_imsf(train: Sample, *, sparsity: float) -> State:
    """Minimises the patterns' mean of half their mean squared error, plus `sparsity` times the l2,1 norm."""
    x, pattern = np.hstack(zero_filled(train.x), dtype=np.float64), _pattern(train.x)
    seen, task = np.unique(pattern, return_inverse=True)
    member = np.equal.outer(task, np.arange(len(seen)))
    share = member / member.sum(0)
    x_means, y_means = share.T @ x, share.T @ train.y
    # An absent modality's columns stay zero in its pattern's rows, and so do their coefficients.
    weights = _group_lasso(x - x_means[task], train.y - y_means[task], share / len(seen), sparsity)
    intercepts = y_means - (x_means * weights.T).sum(1)

    # A pattern that training never saw takes the mean of the models with which it shares a modality.
    source = np.where(np.isin(range(3), seen)[:, None], np.eye(3)[:, seen], PATTERNS @ PATTERNS[seen].T > 0)
    source /= source.sum(1, keepdims=True)
    return {"coefficients": source @ weights.T, "intercepts": source @ intercepts}


def predict_imsf(state: State, x: Blocks) -> np.ndarray:
    pattern = _pattern(x)
    return (np.hstack(zero_filled(x)) * state["coefficients"][pattern]).sum(1) + state["intercepts"][pattern]


def _pattern(x: Blocks) -> np.ndarray:
    """Each row's place in PATTERNS."""
    return np.array([1, 2]) @ observed(x) - 1


def _group_lasso(x: np.ndarray, y: np.ndarray, weight: np.ndarray, penalty: float) -> np.ndarray:
    """FISTA for (features, tasks) coefficients, where `weight` (rows, tasks) gives each task its own rows.

    scikit-learn's MultiTaskLasso has this penalty, but needs every task to have the same rows.
    """
    step = 1 / max(1e-12, *(np.linalg.norm(x * np.sqrt(column)[:, None], 2) ** 2 for column in weight.T))
    current = ahead = np.zeros((x.shape[1], weight.shape[1]))
    for count in range(MOST_STEPS):
        moved = ahead - step * (x.T @ (weight * (x @ ahead - y[:, None])))
        norms = np.linalg.norm(moved, axis=1, keepdims=True)
        previous, current = current, moved * (1 - step * penalty / norms.clip(1e-300)).clip(0)
        if np.abs(current - ahead).max() < TOLERANCE * step:
            break
        ahead = current + count / (count + 3) * (current - previous)
    return current

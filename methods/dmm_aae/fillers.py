"""The baseline imputers. Each is fitted on training rows, and then fills a row without regard to its batch."""

from __future__ import annotations

import numpy as np
from sklearn.impute import KNNImputer
from sklearn.utils.extmath import randomized_svd

from .sample import Blocks, Sample, State, split_like

TOLERANCE = 3e-3  # of the change in a round, relative to the size of what changes
MOST_ROUNDS = 200
SMALLEST_SCALE = 1e-3  # so that a constant row or column does not take all the weight


def fit_knn(train: Sample, *, neighbours: int) -> State:
    return {"donors": np.hstack(train.x), "neighbours": neighbours}


def fill_knn(state: State, x: Blocks) -> Blocks:
    return split_like(KNNImputer(n_neighbors=state["neighbours"]).fit(state["donors"]).transform(np.hstack(x)), x)


def fit_iterative_svd(train: Sample, *, rank: int) -> State:
    """Refills the gaps from the best approximation of this rank until they are stable."""
    x = np.hstack(train.x)
    filled, rounds = np.nan_to_num(x), 0
    while True:
        basis = randomized_svd(filled, min(rank, *x.shape), random_state=0)[2]
        before, filled, rounds = filled, _projected(filled, np.isnan(x), basis), rounds + 1
        if rounds == MOST_ROUNDS or _stable(before[np.isnan(x)], filled[np.isnan(x)]):
            # Complete training rows need one round, which says nothing of what an incomplete one will need.
            return {"basis": basis, "rounds": rounds if np.isnan(x).any() else MOST_ROUNDS}


def fill_iterative_svd(state: State, x: Blocks) -> Blocks:
    joined = np.hstack(x)
    filled, gaps = np.nan_to_num(joined), np.isnan(joined)
    for _ in range(state["rounds"]):
        filled = _projected(filled, gaps, state["basis"])
    return split_like(filled, x)


def fit_biscaler(train: Sample) -> State:
    """Centres and scales of rows and of columns, such that observed cells are standardised in both directions."""
    x = np.hstack(train.x, dtype=np.float64)
    centre, scale = np.zeros(x.shape[1]), np.ones(x.shape[1])
    for _ in range(MOST_ROUNDS):
        row_centre, row_scale = _standardise_rows(x, centre, scale)
        before, (centre, scale) = np.hstack([centre, scale]), _standardise_rows(x.T, row_centre, row_scale)
        if _stable(before, np.hstack([centre, scale])):
            break
    return {"centre": centre, "scale": scale}


def fill_biscaler(state: State, x: Blocks) -> Blocks:
    """Zero on the doubly standardised scale is the row's centre plus the column's."""
    joined = np.hstack(x)
    row_centre, _ = _standardise_rows(joined, state["centre"], state["scale"])
    return split_like(np.where(np.isnan(joined), row_centre[:, None] + state["centre"], joined).astype(np.float32), x)


def _projected(filled: np.ndarray, gaps: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return np.where(gaps, filled @ basis.T @ basis, filled)


def _standardise_rows(x: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' centres and scales, given those of the columns."""
    row_centre = np.nansum((x - centre) / scale, axis=1) / (~np.isnan(x) / scale).sum(1)
    row_scale = np.sqrt(np.nanmean(((x - centre - row_centre[:, None]) / scale) ** 2, axis=1))
    return row_centre, row_scale.clip(SMALLEST_SCALE)


def _stable(before: np.ndarray, after: np.ndarray) -> bool:
    return bool(np.linalg.norm(after - before) <= TOLERANCE * np.linalg.norm(after))

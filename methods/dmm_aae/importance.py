"""Which features the forests keep, and which a trained model relies on. Results are by input name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from .parameters import DMMAAE
from .prediction import as_arrays, predict_selected, select, selections
from .sample import State, observed

if TYPE_CHECKING:
    from orchestrator.trial import Params


def selection_frequency(params: Params, states: Iterable[State]) -> dict[str, np.ndarray]:
    """For every feature, the share of these trainings (seeds, folds) that kept it."""
    settings, kept = DMMAAE(**params), dict[str, list[np.ndarray]]()
    for state in states:
        for selection in selections(settings, as_arrays(state)).values():
            kept.setdefault(selection["name"], []).append(np.isin(np.arange(selection["features"]), selection["kept"]))
    return {name: np.mean(flags, axis=0) for name, flags in kept.items()}


def permutation_importance(
    params: Params,
    state: State,
    inputs: Mapping[str, np.ndarray],
    target: np.ndarray,
    *,
    shuffles: int = 5,
    seed: int = 0,
    device: str = "cpu",
) -> dict[str, np.ndarray]:
    """For every feature, the MAE on these held-out rows once it is shuffled, over the MAE before.

    A feature is shuffled among the rows that have its modality. One that the model ignores scores exactly 1.
    """
    settings, state, random = DMMAAE(**params), as_arrays(state), np.random.default_rng(seed)
    # All shuffles of a feature go through the model as one batch.
    x = {index: np.tile(block, (shuffles, 1)) for index, block in select(settings, state, inputs).items()}
    truth, starts = np.tile(target, shuffles), np.arange(shuffles)[:, None] * len(target)

    def error() -> float:
        return np.abs(predict_selected(settings, state, x, device) - truth).mean()

    before, importance = error(), {}
    for index, selection in selections(settings, state).items():
        rows = starts + np.flatnonzero(observed([x[index][: len(target)]])[0])
        ratios = importance[selection["name"]] = np.ones(selection["features"])
        for column, feature in zip(x[index].T, selection["kept"], strict=True):
            original = column[rows]
            column[rows] = random.permuted(original, axis=1)
            ratios[feature] = error() / before
            column[rows] = original
    return importance

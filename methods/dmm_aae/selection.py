"""Which features of a modality are kept, and how they are scaled. Both are learned from training rows alone."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.preprocessing import StandardScaler

from .sample import State
from .trees import mean_of_trees, tree_arrays

if TYPE_CHECKING:
    from orchestrator.data import Part


def matrix(values: np.ndarray) -> np.ndarray:
    """An input of any shape as (rows, features)."""
    return np.asarray(values, np.float32).reshape(len(values), -1)


def rank_features(*, part: Part, name: str, rows: np.ndarray, trees: int, importance: str) -> np.ndarray:
    """The input's features, the most important first. A stage that every `m` and every variant shares."""
    x, y = matrix(part.take(name, rows)), part.target[rows]
    forest = RandomForestRegressor(trees, max_features="sqrt").fit(x, y)
    scores = forest.feature_importances_ if importance == "impurity" else out_of_bag_importance(forest, x, y)
    return np.argsort(-scores, kind="stable")


def out_of_bag_importance(forest: RandomForestRegressor, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Breiman's: the rise in a tree's squared error on the rows that it never saw, when one feature is shuffled."""
    rise = np.zeros(x.shape[1])
    for estimator, bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        unseen = np.setdiff1d(np.arange(len(x)), bag)
        if len(unseen) < 2:
            continue
        # A tree reads few features, and shuffling another changes nothing.
        tree = tree_arrays([estimator])
        used, tree["feature"] = np.unique(tree["feature"], return_inverse=True)
        values, truth = x[np.ix_(unseen, used)], y[unseen]
        before = np.mean((mean_of_trees(tree, values) - truth) ** 2)
        for columns in np.array_split(np.arange(len(used)), 1 + len(used) * values.size // 2**22):
            copies = np.tile(values, (len(columns), 1, 1))
            copies[np.arange(len(columns)), :, columns] = values[np.random.permutation(len(unseen))].T[columns]
            after = mean_of_trees(tree, copies.reshape(-1, len(used))).reshape(len(columns), len(unseen))
            rise[used[columns]] += np.mean((after - truth) ** 2, axis=1) - before
    return rise / len(forest.estimators_)


def scale_features(
    *, train: Part, validation: Part, name: str, rows: np.ndarray, kept: np.ndarray
) -> tuple[State, np.ndarray, np.ndarray]:
    """The selection, with statistics of these training rows, and both parts under it.

    A stage, so that a job reads a few hundred features and not the whole input.
    """
    x = matrix(train.inputs[name])
    scaler = StandardScaler().fit(x[np.ix_(rows, kept)])
    selection = {"name": name, "features": x.shape[1], "kept": kept, "centre": scaler.mean_, "scale": scaler.scale_}
    return selection, selected(selection, train.inputs), selected(selection, validation.inputs)


def selected(selection: State, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    values = matrix(inputs[selection["name"]])[:, selection["kept"]]
    return np.ascontiguousarray((values - selection["centre"]) / selection["scale"], np.float32)

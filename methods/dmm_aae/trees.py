"""scikit-learn's regression trees as plain arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .sample import State


def tree_arrays(estimators: Sequence[Any]) -> dict[str, np.ndarray]:
    """All trees' nodes end to end. A leaf leads to itself, so that every row can take the same number of steps."""
    trees = [estimator.tree_ for estimator in estimators]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.hstack([(tree.children_left, tree.children_right) for tree in trees])
    children = np.where(children < 0, np.arange(sum(sizes)), children + np.repeat(roots, sizes))
    return {
        "roots": roots,
        "children": children.astype(np.int32),
        "feature": np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "value": np.concatenate([tree.value.ravel() for tree in trees]),
        "depth": np.array(max(tree.max_depth for tree in trees)),
    }


def mean_of_trees(trees: State, x: np.ndarray) -> np.ndarray:
    rows, nodes = np.arange(len(x))[:, None], np.tile(trees["roots"], (len(x), 1))
    for _ in range(int(trees["depth"])):
        right = x[rows, trees["feature"][nodes]] > trees["threshold"][nodes]
        nodes = trees["children"][right.view(np.int8), nodes]
    return trees["value"][nodes].mean(1)

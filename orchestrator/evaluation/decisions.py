"""From probabilities to classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Decided(NamedTuple):
    """A prediction whose classes are not simply the likeliest, as after a vote or with a fitted threshold."""

    probabilities: np.ndarray  # (rows, classes)
    classes: np.ndarray  # (rows,)


Prediction = ArrayLike | Decided


def youden(target: ArrayLike, scores: ArrayLike) -> float:
    """The threshold with the most sensitivity plus specificity, midway between two scores. One half if there is none.

    Rows that score at least this are positive.
    """
    positive = np.asarray(target) == 1
    levels, level = np.unique(np.asarray(scores, np.float64), return_inverse=True)
    if len(levels) < 2 or positive.all() or not positive.any() or not np.isfinite(levels).all():
        return 0.5
    shares = np.where(positive, -1 / positive.sum(), 1 / (~positive).sum())
    best = np.cumsum(np.bincount(level, shares))[:-1].argmax()
    return float(max(levels[best : best + 2].mean(), np.nextafter(levels[best], np.inf)))


def ensemble(members: Sequence[Prediction]) -> np.ndarray | Decided:
    """The members' mean. Members that decide for themselves vote, and the mean probability settles a tie."""
    decided = [each for each in members if isinstance(each, Decided)]
    if not decided:
        return np.mean(np.asarray(members), axis=0)
    mean = np.mean([each.probabilities for each in decided], axis=0)
    votes = sum(np.eye(mean.shape[1])[np.asarray(each.classes, np.int64)] for each in decided)
    return Decided(mean, (votes + mean / 2).argmax(axis=1))

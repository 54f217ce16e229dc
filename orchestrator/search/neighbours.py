"""What a candidate's nearest trials say of it, where a smooth model is blind."""

import numpy as np
from scipy.spatial.distance import cdist

_TOLERATED_REPEATS = 0.1  # the chance of one
_VOTERS = 3


def likely_repeats(candidates: np.ndarray, tried: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Which candidates are so near to a trial that, going by other such neighbours, they may only repeat its score.

    A smooth model cannot know that a trainable rounds a parameter or ignores part of its range.
    """
    apart = cdist(tried, tried) + np.diag(np.full(len(tried), np.inf))
    order = apart.min(axis=1).argsort()
    ties = (scores == scores[apart.argmin(axis=1)]) & np.isfinite(scores)
    # A coarse metric ties anywhere, which says nothing about distance.
    anywhere = ((scores[:, None] == scores) & np.isfinite(apart) & np.isfinite(scores)).mean()
    surplus = np.cumsum(ties[order] - min(0.5, _TOLERATED_REPEATS + 3 * anywhere))
    if surplus.max() < 1:
        return np.zeros(len(candidates), bool)
    return cdist(candidates, tried).min(axis=1) <= apart.min(axis=1)[order[surplus.argmax()]]


def likely_failures(candidates: np.ndarray, tried: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """Which candidates have mostly diverged or failed trials around them.

    To the model a failure is only a poor score, so it would keep returning to the unexplored room between failures.
    """
    if not failed.any():
        return np.zeros(len(candidates), bool)
    return failed[cdist(candidates, tried).argsort(axis=1)[:, :_VOTERS]].mean(axis=1) > 0.5

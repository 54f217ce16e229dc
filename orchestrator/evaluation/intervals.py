"""Intervals that carry both the choice of subjects and the luck of training."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from orchestrator.evaluation.decisions import Prediction
from orchestrator.evaluation.metrics import score, weighted_scores

DRAWS = 2000
FEWEST_SUBJECTS = 10
_WEIGHTS_AT_ONCE = 500_000


def summarise(
    target: ArrayLike,
    predictions: Sequence[Prediction],
    subject: ArrayLike,
    names: Iterable[str] | None = None,
    *,
    seed: int,
) -> dict[str, dict[str, float | None]]:
    """For each metric, `mean` and `sd` over the predictions (one a training seed) and a 95% interval, `low` to `high`.

    What is undefined is None: `sd` for one seed, the interval with fewer than ten subjects, and everything where a
    seed's own score is undefined.
    """
    if not len(predictions) or np.shape(subject) != np.shape(target):
        raise ValueError("Give at least one prediction, and one subject for each target.")
    chosen = None if names is None else tuple(names)
    scores = [score(target, prediction, chosen) for prediction in predictions]
    subjects, owner = np.unique(subject, return_inverse=True)
    draws = _bootstrap(target, predictions, owner, chosen, seed) if len(subjects) >= FEWEST_SUBJECTS else {}
    return {name: _summary(np.array([each[name] for each in scores]), draws.get(name)) for name in scores[0]}


def _summary(scores: np.ndarray, draws: np.ndarray | None) -> dict[str, float | None]:
    summary: dict[str, float | None] = dict.fromkeys(("mean", "sd", "low", "high"))
    if not np.isfinite(scores).all():
        return summary
    summary["mean"] = float(scores.mean())
    if len(scores) > 1:
        summary["sd"] = float(scores.std(ddof=1))
    # A draw that misses a rare class has no score. The others still give an interval, unless they are the exception.
    if draws is not None and np.isfinite(draws).mean() > 0.5:
        summary["low"], summary["high"] = np.nanpercentile(draws, [2.5, 97.5]).tolist()
    return summary


def _bootstrap(
    target: ArrayLike, predictions: Sequence[Prediction], owner: np.ndarray, names: Sequence[str] | None, seed: int
) -> dict[str, np.ndarray]:
    """For each metric and draw, the mean over resampled seeds of the score on resampled subjects."""
    random = np.random.default_rng(seed)
    means: dict[str, list[np.ndarray]] = {}
    for weights in _row_weights(owner, random):
        scores = [weighted_scores(target, prediction, weights, names) for prediction in predictions]
        seeds = random.integers(len(predictions), size=(len(predictions), weights.shape[1]))
        for name in scores[0]:
            by_seed = np.array([each[name] for each in scores])
            means.setdefault(name, []).append(np.take_along_axis(by_seed, seeds, axis=0).mean(axis=0))
    return {name: np.concatenate(batches) for name, batches in means.items()}


def _row_weights(owner: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """How often each row's subject is drawn, in batches of draws small enough to stay in the processor's cache."""
    subjects, batch = int(owner.max()) + 1, max(1, _WEIGHTS_AT_ONCE // len(owner))
    for start in range(0, DRAWS, batch):
        draws = min(batch, DRAWS - start)
        cells = random.integers(subjects, size=(subjects, draws)) * draws + np.arange(draws)
        counts = np.bincount(cells.ravel(), minlength=subjects * draws).reshape(subjects, draws)
        yield counts.astype(np.float64)[owner]

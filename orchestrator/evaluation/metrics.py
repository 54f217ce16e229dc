"""Each metric once, as a function of row weights.

`weights` is (rows, draws) and the result is (draws,). A plain score is one column of ones, and a bootstrap is many
columns of counts.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import permutations
from types import MappingProxyType
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from orchestrator.errors import InputError, nearest
from orchestrator.evaluation.decisions import Decided, Prediction


class _Read(NamedTuple):
    probabilities: np.ndarray  # (rows, classes), with no columns for a regression
    values: np.ndarray  # the classes decided on, or the values predicted


@dataclass(frozen=True)
class Metric:
    """Regression metrics also take probabilities, and then judge the index of the class decided on."""

    weighted: Callable[[np.ndarray, _Read, np.ndarray], np.ndarray]
    mode: Literal["max", "min"]
    task: Literal["classification", "regression"]


def auc(target: np.ndarray, predicted: _Read, weights: np.ndarray) -> np.ndarray:
    """The area under the ROC curve; past two classes, Hand and Till's mean over the pairs of classes that occur."""
    classes = predicted.probabilities.shape[1]
    members = [np.flatnonzero(target == index) for index in range(classes)]
    pairs = [(1, 0)] if classes == 2 else permutations(range(classes), 2)
    return _defined_mean([_area(predicted.probabilities[:, i], members[i], members[j], weights) for i, j in pairs])


def kappa(target: np.ndarray, predicted: _Read, weights: np.ndarray) -> np.ndarray:
    """Cohen's kappa with quadratic weights on the class indices."""
    chosen = predicted.values
    squares = _mean(target**2 + chosen**2, weights)
    by_chance = squares - 2 * _mean(target, weights) * _mean(chosen, weights)
    return 1 - _mean((target - chosen) ** 2, weights) / by_chance


def kappa_unweighted(target: np.ndarray, predicted: _Read, weights: np.ndarray) -> np.ndarray:
    classes = range(predicted.probabilities.shape[1])
    by_chance = sum(_mean(target == each, weights) * _mean(predicted.values == each, weights) for each in classes)
    return (accuracy(target, predicted, weights) - by_chance) / (1 - by_chance)


def accuracy(target: np.ndarray, predicted: _Read, weights: np.ndarray) -> np.ndarray:
    return _mean(target == predicted.values, weights)


def precision(target: np.ndarray, predicted: _Read, weights: np.ndarray) -> np.ndarray:
    return _defined_mean([(true & said) @ weights / (said @ weights) for true, said in _positives(target, predicted)])


def recall(target: np.ndarray, predicted: _Read, weights: np.ndarray) -> np.ndarray:
    """Also called sensitivity."""
    return _defined_mean([(true & said) @ weights / (true @ weights) for true, said in _positives(target, predicted)])


def specificity(target: np.ndarray, predicted: _Read, weights: np.ndarray) -> np.ndarray:
    pairs = _positives(target, predicted)
    return _defined_mean([~(true | said) @ weights / (~true @ weights) for true, said in pairs])


def f1(target: np.ndarray, predicted: _Read, weights: np.ndarray) -> np.ndarray:
    pairs = _positives(target, predicted)
    return _defined_mean([2 * ((true & said) @ weights) / (true @ weights + said @ weights) for true, said in pairs])


def mae(target: np.ndarray, predicted: _Read, weights: np.ndarray) -> np.ndarray:
    return _mean(np.abs(target - predicted.values), weights)


def mrae(target: np.ndarray, predicted: _Read, weights: np.ndarray) -> np.ndarray:
    """The mean of the absolute error over the target's size. Undefined where a target is 0."""
    zero = target == 0
    relative = np.abs(target - predicted.values) / np.where(zero, 1, np.abs(target))
    return np.where(zero @ weights > 0, np.nan, _mean(relative, weights))


def r(target: np.ndarray, predicted: _Read, weights: np.ndarray) -> np.ndarray:
    """Pearson's correlation."""
    values = predicted.values
    x, y = target - target[0], values - values[0]  # a large offset would swamp the moments
    covariance = _mean(x * y, weights) - _mean(x, weights) * _mean(y, weights)
    return np.clip(covariance / (_deviation(x, weights) * _deviation(y, weights)), -1, 1)


METRICS: Mapping[str, Metric] = MappingProxyType(
    {
        **{
            each.__name__: Metric(each, "max", "classification")
            for each in (auc, kappa, kappa_unweighted, accuracy, precision, recall, specificity, f1)
        },
        "mae": Metric(mae, "min", "regression"),
        "mrae": Metric(mrae, "min", "regression"),
        "r": Metric(r, "max", "regression"),
    }
)


def score(target: ArrayLike, prediction: Prediction, names: Iterable[str] | None = None) -> dict[str, float]:
    """Score probabilities (rows, classes) or values (rows,). Undefined is NaN, as is any non-finite prediction."""
    scores = weighted_scores(target, prediction, np.ones((np.size(target), 1)), names)
    return {name: float(values[0]) for name, values in scores.items()}


def weighted_scores(
    target: ArrayLike, prediction: Prediction, weights: np.ndarray, names: Iterable[str] | None
) -> dict[str, np.ndarray]:
    """As `score`, for each column of `weights`."""
    given, classes = prediction if isinstance(prediction, Decided) else (prediction, None)
    truth, predicted = np.asarray(target, np.float64), np.asarray(given, np.float64)
    if predicted.shape[1:] == (1,):
        predicted = predicted[:, 0]
    _check_shapes(truth, predicted)
    if names is None:
        names = ("auc", "kappa", "accuracy", "mae") if predicted.ndim == 2 else ("mae", "r")
    metrics = {name: _metric(name, predicted) for name in names}
    if not len(truth) or not np.isfinite(predicted).all():
        return {name: np.full(weights.shape[1], np.nan) for name in metrics}
    if predicted.ndim == 1:
        read = _Read(np.empty((len(truth), 0)), predicted)
    else:
        read = _Read(predicted, predicted.argmax(axis=1) if classes is None else np.asarray(classes, np.int64))
    with np.errstate(all="ignore"):
        return {name: metric.weighted(truth, read, weights) for name, metric in metrics.items()}


def _check_shapes(target: np.ndarray, prediction: np.ndarray) -> None:
    if prediction.ndim not in (1, 2) or target.shape != prediction.shape[:1]:
        raise ValueError(f"Predictions of shape {prediction.shape} do not suit targets of shape {target.shape}.")
    if prediction.ndim == 2 and not np.isin(target, np.arange(prediction.shape[1])).all():
        raise ValueError(f"Probabilities of {prediction.shape[1]} classes need targets 0 to {prediction.shape[1] - 1}.")


def _metric(name: str, prediction: np.ndarray) -> Metric:
    if name not in METRICS:
        raise InputError(f"There is no metric {name!r}. {nearest(name, METRICS)}")
    if METRICS[name].task == "classification" and prediction.ndim == 1:
        raise ValueError(f"{name} needs probabilities of shape (rows, classes), not one value a row.")
    return METRICS[name]


def _area(scores: np.ndarray, positive: np.ndarray, negative: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chance that a positive row outscores a negative one, a tie counting half."""
    negative = negative[np.argsort(scores[negative])]
    below = np.zeros((len(negative) + 1, weights.shape[1]))
    np.cumsum(weights[negative], axis=0, out=below[1:])
    ranked, own = scores[negative], scores[positive]
    beaten = below[ranked.searchsorted(own, "left")] + below[ranked.searchsorted(own, "right")]
    counts = weights[positive]
    return np.einsum("ij,ij->j", counts, beaten) / (2 * counts.sum(axis=0) * below[-1])


def _positives(target: np.ndarray, predicted: _Read) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Which rows are positive and which are said to be: for the last of two classes, or for each of more in turn."""
    classes = predicted.probabilities.shape[1]
    return ((target == each, predicted.values == each) for each in range(classes == 2, classes))


def _defined_mean(several: list[np.ndarray]) -> np.ndarray:
    return np.nansum(several, axis=0) / np.isfinite(several).sum(axis=0)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return values @ weights / weights.sum(axis=0)


def _deviation(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """NaN where only rounding keeps the variance from zero."""
    squares = _mean(values**2, weights)
    variance = squares - _mean(values, weights) ** 2
    return np.sqrt(np.where(variance > 1e-12 * squares, variance, np.nan))

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from orchestrator.errors import InputError
from orchestrator.evaluation import METRICS, score


def simulate(seed, classes, rows=40):
    """Targets of every class, and coarse probabilities, which have ties."""
    random = np.random.default_rng(seed)
    target = np.concatenate([np.arange(classes), random.integers(classes, size=rows - classes)])
    votes = random.integers(1, 4, (rows, classes)) + np.eye(classes)[target]
    return target, votes / votes.sum(axis=1, keepdims=True)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(seed=st.integers(0, 1000), classes=st.integers(2, 5))
def test_classification_agrees_with_scikit_learn(seed, classes):
    target, probabilities = simulate(seed, classes)
    chosen = probabilities.argmax(axis=1)
    expected = {
        "auc": metrics.roc_auc_score(target, probabilities[:, 1] if classes == 2 else probabilities, multi_class="ovo"),
        "kappa": metrics.cohen_kappa_score(target, chosen, weights="quadratic"),
        "accuracy": metrics.accuracy_score(target, chosen),
        "mae": metrics.mean_absolute_error(target, chosen),
    }
    assert score(target, probabilities) == pytest.approx(expected)


def test_regression_agrees_with_scikit_learn_even_far_from_zero():
    target, noise = np.random.default_rng(0).normal(size=(2, 50))
    target += 1e8
    prediction = target + noise
    expected = {"mae": metrics.mean_absolute_error(target, prediction), "r": np.corrcoef(target, prediction)[0, 1]}
    assert score(target, prediction) == score(target, prediction[:, None]) == pytest.approx(expected)


@pytest.mark.parametrize("name", METRICS)
def test_a_weight_counts_as_repeating_the_row(name):
    target, probabilities = simulate(0, classes=3)
    counts = np.random.default_rng(1).integers(0, 4, (40, 5))
    repeated = [score(target.repeat(each), probabilities.repeat(each, axis=0), [name])[name] for each in counts.T]
    assert METRICS[name].weighted(target, probabilities, counts.astype(float)) == pytest.approx(repeated)


@pytest.mark.parametrize("name", METRICS)
def test_the_mode_points_to_a_perfect_prediction(name):
    target, probabilities = simulate(0, classes=3)
    gain = score(target, np.eye(3)[target], [name])[name] - score(target, probabilities, [name])[name]
    assert np.sign(gain) == {"max": 1, "min": -1}[METRICS[name].mode]


def test_auc_passes_over_a_class_that_does_not_occur():
    assert score([0, 2], [[0.5, 0.4, 0.1], [0.1, 0.5, 0.4]])["auc"] == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("target", "prediction", "undefined"),
    [
        ([1, 1], [[0.2, 0.8], [0.4, 0.6]], {"auc", "kappa"}),
        ([0, 1], [[np.nan, 0.8], [0.4, 0.6]], {"auc", "kappa", "accuracy", "mae"}),
        ([1.0, 2.0, 3.0], [0.1, 0.1, 0.1], {"r"}),
        ([1.0, 2.0], [np.inf, 1], {"mae", "r"}),
        ([], [], {"mae", "r"}),
    ],
)
def test_undefined_is_nan(target, prediction, undefined):
    assert {name for name, value in score(target, prediction).items() if np.isnan(value)} == undefined


@pytest.mark.parametrize(
    ("target", "prediction", "names", "error", "message"),
    [
        ([0, 1], [0.5], None, ValueError, "do not suit"),
        ([0, 2], np.eye(2), None, ValueError, "targets 0 to 1"),
        ([0, 1], [0.2, 0.7], ["auc"], ValueError, "needs probabilities"),
        ([0, 1], np.eye(2), ["kapa"], InputError, "Did you mean 'kappa'"),
    ],
)
def test_misuse_is_named(target, prediction, names, error, message):
    with pytest.raises(error, match=message):
        score(target, prediction, names)

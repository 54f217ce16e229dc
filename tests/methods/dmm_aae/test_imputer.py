import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from orchestrator.errors import InputError
from orchestrator_methods.dmm_aae.imputer import DMMImputer

SMALL = {"width": 32, "dims": (4, 2), "lr": 0.01, "t_max": 10}


@pytest.fixture
def x(sample):
    return 100 + 7 * np.hstack(sample.x, dtype=float)


@pytest.mark.parametrize("supervised", [True, False])
def test_it_beats_the_mean_in_both_directions_and_keeps_what_was_observed(supervised, x, sample):
    truth, y = x[45:], sample.y[:45] if supervised else None
    imputer = DMMImputer(6, random_state=0).fit(x[:45], y)
    for absent in (slice(0, 6), slice(6, 10)):
        given = truth.copy()
        given[:, absent] = np.nan
        filled, gaps = imputer.transform(given), np.isnan(given)
        assert np.abs(filled - truth)[gaps].mean() < 0.6 * np.abs(np.nanmean(x[:45], 0) - truth)[gaps].mean()
        assert np.array_equal(filled[~gaps], truth[~gaps])


def test_a_gap_within_a_modality_takes_the_training_mean(x):
    x[30, 0] = np.nan
    assert DMMImputer(6, epochs=1, params=SMALL).fit_transform(x)[30, 0] == pytest.approx(np.nanmean(x[:, 0]))


def test_it_works_in_a_pipeline_repeats_and_leaves_the_random_state_alone(x, sample):
    pipeline = make_pipeline(DMMImputer(6, epochs=3, params=SMALL, random_state=0), Ridge(100))
    before = torch.get_rng_state()
    first, second = (cross_val_score(pipeline, x, sample.y, cv=[(range(45), range(45, 60))]) for _ in range(2))
    assert first == second > 0.5
    assert torch.get_rng_state().equal(before)


@pytest.mark.parametrize(
    ("settings", "blank", "y", "message"),
    [
        ({"first": 10}, np.s_[:0], None, "must be 1 to 9"),
        ({"epochs": 0}, np.s_[:0], None, "at least 1"),
        ({}, np.s_[25], None, "position 25 has neither"),
        ({}, np.s_[:, 2], None, "Column 2 has no value"),
        ({}, np.s_[:0], [1, 2], "each of the 60 rows"),
        ({"params": {"gama": 1}}, np.s_[:0], None, "gamma"),
        ({"params": SMALL | {"lr": 1e12}}, np.s_[:0], None, "diverged"),
    ],
)
def test_bad_input_is_named(settings, blank, y, message, x):
    x[blank] = np.nan
    with pytest.raises(InputError, match=message):
        DMMImputer(**{"first": 6, "epochs": 3} | settings).fit(x, y)

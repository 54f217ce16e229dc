"""DMM-AAE as an imputer for any other regressor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from pydantic import ValidationError
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from orchestrator.documents import explain
from orchestrator.errors import InputError

from .inference import completed, restore
from .learner import fit_network
from .parameters import DMMAAE
from .recipe import Recipe
from .sample import Blocks, Sample

# The ratio loss drives the specific codes apart, and imputation starts by taking one for the other. With it, or with
# little weight decay, the estimates can be further from the truth than the columns' means are.
DEFAULTS = {"lambda_dis": 0, "weight_decay": 1e-2, "lr": 3e-3, "width": 64, "dims": (16, 16)}

_FLOATS: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}


class DMMImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills an absent modality from the other, in either direction. Observed values come back unchanged.

    A modality is absent from a row where all its columns are NaN. Other gaps take the column's training mean.
    No features are selected.

    Args:
        first: How many columns, from the left, are the first modality. The rest are the second.
        epochs: The length of the training.
        params: Any of the method's parameters, in place of `DEFAULTS` and its own defaults.
        random_state: As in scikit-learn.
    """

    def __init__(
        self, first: int, *, epochs: int = 120, params: Mapping[str, Any] | None = None, random_state: Any = None
    ) -> None:
        self.first = first
        self.epochs = epochs
        self.params = params
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """With `y` the codes also learn to predict it, as in the paper. `transform` never needs it."""
        x = validate_data(self, X, **_FLOATS)
        if not 0 < self.first < x.shape[1]:
            raise InputError(f"`first` is {self.first}. With {x.shape[1]} columns it must be 1 to {x.shape[1] - 1}.")
        if len(empty := np.flatnonzero(np.isnan(x).all(0))):
            raise InputError(f"Column {empty[0]} has no value to learn from. Leave it out.")
        if self.epochs < 1:
            raise InputError(f"`epochs` is {self.epochs}. Give at least 1.")
        target = np.zeros(len(x)) if y is None else np.asarray(y, np.float64).ravel()
        if len(target) != len(x) or not np.isfinite(target).all():
            raise InputError(f"`y` must be one finite number for each of the {len(x)} rows. Mend it, or leave it out.")
        try:
            self.settings_ = DMMAAE(**{**DEFAULTS, **(self.params or {}), **({"lambda_reg": 0} if y is None else {})})
        except ValidationError as error:
            raise explain(error, DMMAAE, "params") from None

        self.scaler_ = StandardScaler().fit(x)
        train, recipe = Sample(self._blocks(x), scale(target)), Recipe.of(self.settings_)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(check_random_state(self.random_state).randint(2**31 - 1)))
            weights = fit_network(train, recipe=recipe, epochs=self.epochs, device="cpu")
        if weights is None:
            raise InputError("The training diverged. Lower `lr` in `params`.")
        self.weights_ = weights
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "weights_")
        x = validate_data(self, X, reset=False, **_FLOATS)
        blocks = self._blocks(x)
        estimates = completed(restore(self.weights_, blocks, self.settings_, "cpu"), blocks, self.settings_)
        return np.where(np.isnan(x), self.scaler_.inverse_transform(np.hstack(estimates, dtype=x.dtype)), x)

    def _blocks(self, x: np.ndarray) -> Blocks:
        if len(empty := np.flatnonzero(np.isnan(x).all(1))):
            raise InputError(f"The row at position {empty[0]} has neither modality. Leave such rows out.")
        blocks = np.hsplit(self.scaler_.transform(x), [self.first])
        return [np.where(np.isnan(each).all(1, keepdims=True), np.nan, np.nan_to_num(each)) for each in blocks]

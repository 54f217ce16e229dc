"""The models and fillers that variants are made of, and a member's prediction from its state."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from . import fillers, imsf, regressors
from .inference import completed, regress, restore
from .parameters import DMMAAE
from .sample import Blocks, State, under, zero_filled
from .variants import NETWORKS, Member

T = TypeVar("T")


@dataclass(frozen=True)
class Classical(Generic[T]):
    fit: Callable[..., State]
    apply: Callable[[State, Blocks], T]
    reads: tuple[str, ...] = ()  # the parameters that `fit` is given, and so all that its stage depends on
    random: bool = False  # otherwise seeds share a fit


_SVR = ("svr_c", "svr_epsilon", "kernel_scale")

MODELS: dict[str, Classical[np.ndarray]] = {
    "rf": Classical(regressors.fit_rf, regressors.predict_rf, ("trees", "rf_features"), random=True),
    "svr": Classical(regressors.fit_svr, regressors.predict_kernel, _SVR),
    "gpr": Classical(regressors.fit_gpr, regressors.predict_kernel),
    "plsr": Classical(regressors.fit_plsr, regressors.predict_plsr, ("components",)),
    "mkl": Classical(regressors.fit_mkl, regressors.predict_mkl, _SVR),
    "imsf": Classical(imsf.fit_imsf, imsf.predict_imsf, ("sparsity",)),
}

FILLERS: dict[str, Classical[Blocks]] = {
    "knn": Classical(fillers.fit_knn, fillers.fill_knn, ("neighbours",)),
    "iterative_svd": Classical(fillers.fit_iterative_svd, fillers.fill_iterative_svd, ("rank",)),
    "biscaler": Classical(fillers.fit_biscaler, fillers.fill_biscaler),
}


def filled(member: Member, filler: State, x: Blocks, settings: DMMAAE, device: str) -> Blocks:
    """The member's modalities as its model reads them."""
    if member.filler is None:
        return x
    if member.filler == "zero":
        return [np.hstack(zero_filled(x))] if member.model == "aae" else zero_filled(x)
    if member.filler == "dmm":
        return completed(restore(filler, x, settings, device), x, settings)
    return FILLERS[member.filler].apply(filler, x)


def predict_member(member: Member, state: State, x: Blocks, settings: DMMAAE, device: str) -> np.ndarray:
    """The standardised target."""
    x, model = filled(member, under("filler", state), x, settings, device), under("model", state)
    if member.model not in NETWORKS:
        return MODELS[member.model].apply(model, x)
    network = restore(model, x, settings, device)
    return regress(network, completed(network, x, settings))

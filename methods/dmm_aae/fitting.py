"""Variants that are fitted in one go. Every imputer and model in them is a stage."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import nnls

from orchestrator.errors import InputError

from .folds import Fold, inner_folds
from .learner import fit_network
from .members import FILLERS, MODELS, Classical, filled, predict_member
from .parameters import DMMAAE
from .recipe import Recipe
from .sample import Sample, State, nested, observed
from .variants import VARIANTS, Member

if TYPE_CHECKING:
    from orchestrator.trial import Run


class Diverged(Exception):
    """A network that was trained as a stage has."""


def fit_members(run: Run, settings: DMMAAE, fold: Fold) -> tuple[list[State], np.ndarray]:
    """The members' states, and their weights."""
    variant = VARIANTS[settings.variant]
    states = [_fit_member(run, settings, member, fold) for member in variant.members]
    if not variant.stacked:
        return states, np.full(len(states), 1 / len(states))
    errors = np.empty((len(fold.y), len(states)))
    for inner in inner_folds(run, settings):
        for index, member in enumerate(variant.members):
            state, held = _fit_member(run, settings, member, inner), inner.held(member.modalities)
            errors[inner.held_rows, index] = predict_member(member, state, held.x, settings, run.device) - held.y
    return states, convex_weights(errors)


def convex_weights(errors: np.ndarray) -> np.ndarray:
    """The weights w ≥ 0, Σw = 1, that minimise ‖errors · w‖."""
    # Adding (1 - Σw)² to the square in place of the constraint changes the solution's length, not its direction.
    weights, _ = nnls(np.vstack([errors, np.ones(errors.shape[1])]), np.append(np.zeros(len(errors)), 1))
    return weights / weights.sum()


def readable(member: Member, filler: State, sample: Sample, settings: DMMAAE, device: str) -> Sample:
    return Sample(filled(member, filler, sample.x, settings, device), sample.y)


def _fit_member(run: Run, settings: DMMAAE, member: Member, fold: Fold) -> State:
    train = fold.train(member.modalities)
    train = train.rows(np.flatnonzero(observed(train.x).any(0)))
    filler: State = {}
    if member.filler == "dmm":
        filler = _network(run, settings, train)
    elif member.filler in FILLERS:
        filler = _classical(run, settings, FILLERS[member.filler], train)

    def ready(*samples: Sample) -> Sequence[Sample]:
        return [readable(member, filler, sample, settings, run.device) for sample in samples]

    if member.model == "aae":
        model = _network(run, settings, *ready(train, fold.validation(member.modalities)))
    elif member.model == "mkl":
        folds = inner_folds(run, settings)
        inner = [ready(each.train(member.modalities), each.held(member.modalities)) for each in folds]
        model = _classical(run, settings, MODELS["mkl"], ready(train)[0], inner=inner)
    else:
        model = _classical(run, settings, MODELS[member.model], ready(train)[0])
    return nested("filler", filler) | nested("model", model)


def _classical(run: Run, settings: DMMAAE, row: Classical, train: Sample, **more: Any) -> State:
    own = {name: getattr(settings, name) for name in row.reads}
    return run.stage(row.fit, seeded=row.random, train=train, **own, **more)


def _network(run: Run, settings: DMMAAE, train: Sample, validation: Sample | None = None) -> State:
    if run.total_epochs is None:
        raise InputError(f"Variant {settings.variant!r} trains a network. Give its length, as in --epochs 200.")
    recipe, epochs = Recipe.of(settings), run.total_epochs
    state = run.stage(fit_network, train=train, validation=validation, recipe=recipe, epochs=epochs, device=run.device)
    if state is None:
        raise Diverged
    return state

"""Deep archetypal analysis: each layer factorises the codes of the layer before it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .archetypes import factorise, inner_start, purest_start

if TYPE_CHECKING:
    from orchestrator.trial import Run

    from .parameters import DAA


@dataclass(frozen=True)
class Layer:
    codes: np.ndarray  # A_l
    atoms: np.ndarray  # Z_l, in the space of the layer's input


def fit_layer(points: np.ndarray, count: int, first: bool, sweeps: int, tolerance: float) -> Layer:
    """A stage. It does not know the depth, so a deeper fit begins with every shallower one."""
    random = np.random.default_rng(np.random.randint(2**31))
    start = inner_start(len(points), count, random) if first else purest_start(points)
    factors = factorise(points, start, sweeps=sweeps, tolerance=tolerance)
    return Layer(factors.codes, factors.mixtures @ points)


def dictionaries(run: Run, fields: np.ndarray, settings: DAA) -> list[np.ndarray]:
    """D_1 to D_L, where D_l = Z_l ⋯ Z_2·Z_1."""
    points, found = fields, list[np.ndarray]()
    for _ in range(settings.layers):
        layer = run.stage(
            fit_layer,
            points=points,
            count=settings.archetypes,
            first=not found,
            sweeps=settings.sweeps,
            tolerance=settings.tolerance,
        )
        found.append(layer.atoms @ found[-1] if found else layer.atoms)
        points = layer.codes
    return found

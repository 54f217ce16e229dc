"""The forms that data and fitted models take between the steps of a training."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# A matrix (rows, features) for each modality in use. A row of NaN is an absent modality.
Blocks = Sequence[np.ndarray]

# A fitted model as arrays and plain values under flat keys, which exports without pickle.
State = Mapping[str, Any]


@dataclass(frozen=True)
class Sample:
    """Selected features and the target, all standardised."""

    x: Blocks
    y: np.ndarray

    def rows(self, rows: np.ndarray) -> Sample:
        return Sample([block[rows] for block in self.x], self.y[rows])


def observed(x: Blocks) -> np.ndarray:
    """(modalities, rows): whether the row has the modality."""
    return ~np.isnan([block[:, 0] for block in x])


def zero_filled(x: Blocks) -> Blocks:
    """On standardised features, zero is the training mean."""
    return [np.nan_to_num(block) for block in x]


def split_like(joined: np.ndarray, x: Blocks) -> Blocks:
    """The inverse of `np.hstack(x)`."""
    return np.hsplit(joined, np.cumsum([block.shape[1] for block in x[:-1]], dtype=int))


def nested(prefix: str, state: State) -> dict[str, Any]:
    return {f"{prefix}.{key}": value for key, value in state.items()}


def under(prefix: str, state: State) -> dict[str, Any]:
    """The inverse of `nested`."""
    return {key.removeprefix(f"{prefix}."): value for key, value in state.items() if key.startswith(f"{prefix}.")}

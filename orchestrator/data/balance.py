"""Deal whole subjects to sides so that each side gets its share of every kind of row."""

from collections.abc import Sequence

import numpy as np

from orchestrator.data.cache import digest

_QUANTILES = 5
_SUBJECTS_PER_QUANTILE = 10


def strata(target: np.ndarray, subject: np.ndarray, can_train: np.ndarray) -> np.ndarray:
    """Each row's kind: its class (or quantile, for float targets), and whether it has what training needs."""
    if target.dtype.kind == "f":
        bins = int(np.clip(len(np.unique(subject)) // _SUBJECTS_PER_QUANTILE, 1, _QUANTILES))
        target = np.searchsorted(np.quantile(target, np.arange(1, bins) / bins), target)
    return np.unique(2 * target + can_train, return_inverse=True)[1]


def deal(
    subject: np.ndarray,
    stratum: np.ndarray,
    shares: Sequence[float],
    seed: int,
    *,
    allowed: np.ndarray | None = None,
    first_sees_all: bool = False,
) -> np.ndarray:
    """Each row's side, as an index into `shares`. The order of the rows does not matter.

    `allowed` is (rows, sides) and the same for all rows of a subject. With `first_sees_all`, a stratum goes to no
    other side before the first has some of it.
    """
    names, first, owner = np.unique(subject, return_index=True, return_inverse=True)
    counts = np.zeros((len(names), stratum.max() + 1))
    np.add.at(counts, (owner, stratum), 1)
    choices = np.ones((len(names), len(shares)), bool) if allowed is None else allowed[first]
    portions = counts / counts.sum(axis=0)
    quotas = np.maximum(shares, 1e-9)

    sides = choices.argmax(axis=1)
    free = choices.sum(axis=1) > 1
    held = np.zeros((len(shares), counts.shape[1]))
    np.add.at(held, sides[~free], portions[~free])
    for index in _dealing_order(names, counts, seed):
        if not free[index]:
            continue
        portion = portions[index]
        if first_sees_all and choices[index, 0] and not held[0, portion > 0].all():
            sides[index] = 0
        else:
            # The side that is emptiest in this subject's strata, and between equals the emptiest in all of them.
            fullness = held @ (portion / portion.sum() + 1e-6) / quotas
            sides[index] = np.where(choices[index], fullness, np.inf).argmin()
        held[sides[index]] += portion
    return sides[owner]


def _dealing_order(names: np.ndarray, counts: np.ndarray, seed: int) -> np.ndarray:
    """Subjects with rare strata or many rows are the hardest to place, so they go first; otherwise by lot."""
    lots = [digest(seed, name) for name in names.tolist()]
    rarity = np.where(counts > 0, (counts > 0).sum(axis=0), np.inf).min(axis=1)
    size = np.floor(np.log2(counts.sum(axis=1)) / 2)
    return np.lexsort((lots, -size, rarity))

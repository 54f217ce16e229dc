"""Class-balanced bagging: which rows each member learns from."""

import numpy as np

from orchestrator.errors import InputError


def member_count(target: np.ndarray, members: int | None) -> int:
    """Unless given, as many as make each subset of the commoner class about as large as the rarer class."""
    rare, common = sorted(np.bincount(target, minlength=2).tolist())
    if members is not None and members > common:
        raise InputError(
            f"`members` is {members}, and the commoner class has only {common} training rows to share among them. "
            "Lower it, or leave it unset."
        )
    return members or round(common / rare)


def balanced_subsets(target: np.ndarray, members: int | None, random: np.random.Generator) -> list[np.ndarray]:
    """Each member's rows, shuffled: its own share of the commoner class, and all of the rarer one."""
    common = target == np.bincount(target).argmax()
    shares = np.array_split(random.permutation(np.flatnonzero(common)), member_count(target, members))
    return [random.permutation(np.concatenate([share, np.flatnonzero(~common)])) for share in shares]

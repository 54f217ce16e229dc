"""Which archetypes are worth showing."""

import numpy as np

ALIKE = 0.9


def distinct_archetypes(dictionary: np.ndarray, codes: np.ndarray) -> list[int]:
    """Rows of `dictionary` by falling mean code, less those whose Pearson r with a kept one exceeds 0.9.

    A flat archetype has no correlation, and is kept.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        alike = np.atleast_2d(np.corrcoef(dictionary)) > ALIKE
    kept: list[int] = []
    for atom in np.argsort(-codes.mean(axis=0), kind="stable").tolist():
        if not alike[atom, kept].any():
            kept.append(atom)
    return kept

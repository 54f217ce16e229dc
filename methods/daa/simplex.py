"""Least squares on the simplex: the nearest mixture of some atoms, by Wolfe's active-set method.

With the point moved to the origin, the atoms' Gram matrix M gives the nearest point of their affine hull: solve
M·u = 1 and scale u to sum to 1. Adding a constant to all of M leaves that answer alone and makes M positive definite.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

# Both are relative to the squared distances of the problem, so that the unit of the data does not matter.
RIDGE = 1e-13
TOLERANCE = 1e-11


def project(points: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """For each point x, the a ≥ 0 with Σa = 1 that minimises ‖x − a·atoms‖². A point that is not finite gets NaN."""
    centre = atoms.mean(axis=0, dtype=np.float64)
    points, atoms = points - centre, atoms - centre
    codes = np.zeros((len(points), len(atoms)))
    improve(atoms @ atoms.T, points @ atoms.T, np.square(points).sum(axis=1), codes)
    return codes


def _compiled(signature: str) -> Callable[[Any], Any]:
    """Compiled on import, since a stage would take the cache files that it opened for its inputs.

    There is no `fastmath`, under which cached and freshly compiled code may round differently.
    """

    def compile_(function: Any) -> Any:
        try:
            return njit(signature, cache=True, error_model="numpy")(function)
        except RuntimeError:  # Numba can write neither beside this file nor in the user's cache folder
            return njit(signature, error_model="numpy")(function)

    return compile_


@njit(error_model="numpy")
def _start(gram: np.ndarray, products: np.ndarray, code: np.ndarray, support: np.ndarray) -> int:
    """List the code's atoms, heaviest first: the light ones are likeliest to leave, and the last leave cheapest."""
    size = 0
    for atom in range(len(code)):
        if code[atom] > 0:
            at = size
            while at and code[support[at - 1]] < code[atom]:
                support[at] = support[at - 1]
                at -= 1
            support[at] = atom
            size += 1
    if size:
        return size
    nearest = 0
    for atom in range(len(code)):
        if gram[atom, atom] - 2 * products[atom] < gram[nearest, nearest] - 2 * products[nearest]:
            nearest = atom
    support[0], code[nearest] = nearest, 1.0
    return 1


@njit(error_model="numpy")
def _affine_optimum(
    gram: np.ndarray,
    products: np.ndarray,
    scale: float,
    support: np.ndarray,
    kept: int,
    factor: np.ndarray,
    forward: np.ndarray,
    optimum: np.ndarray,
) -> None:
    """The best weights on `support` that sum to 1. The first `kept` rows of M's Cholesky factor are still valid.

    The factor's diagonal is stored as its reciprocal.
    """
    size = len(support)
    for i in range(kept, size):
        atom = support[i]
        offset = scale - products[atom]
        pivot, rest = gram[atom, atom] - products[atom] + offset + RIDGE * scale, 1.0
        for j in range(i):
            value = gram[atom, support[j]] - products[support[j]] + offset
            for m in range(j):
                value -= factor[i, m] * factor[j, m]
            factor[i, j] = value = value * factor[j, j]
            pivot -= value * value
            rest -= value * forward[j]
        factor[i, i] = 1 / np.sqrt(max(pivot, RIDGE * scale))
        forward[i] = rest * factor[i, i]
    for i in range(size):
        optimum[i] = forward[i]
    total = 0.0
    for i in range(size - 1, -1, -1):
        optimum[i] = value = optimum[i] * factor[i, i]
        total += value
        for j in range(i):
            optimum[j] -= value * factor[i, j]
    for i in range(size):
        optimum[i] /= total


@njit(error_model="numpy")
def _advance(code: np.ndarray, support: np.ndarray, optimum: np.ndarray) -> int:
    """Move towards `optimum` as far as the simplex allows. Returns the position of the atom in the way, or -1."""
    step, blocking = 1.0, -1
    for i in range(len(support)):
        if optimum[i] < 0:
            reach = code[support[i]] / (code[support[i]] - optimum[i])
            if reach <= step:
                step, blocking = reach, i
    for i in range(len(support)):
        code[support[i]] = 0.0 if i == blocking else max((1 - step) * code[support[i]] + step * optimum[i], 0.0)
    return blocking


@njit(error_model="numpy")
def _entering(
    gram: np.ndarray, products: np.ndarray, code: np.ndarray, support: np.ndarray, margin: float, slope: np.ndarray
) -> int:
    """The atom whose slope is furthest below that of the atoms in use, or -1 if the code is optimal."""
    for other in range(len(slope)):
        slope[other] = -products[other]
    for atom in support:
        weight = code[atom]
        for other in range(len(slope)):
            slope[other] += weight * gram[atom, other]
    lowest, entering = np.inf, -1
    for atom in support:
        lowest = min(lowest, slope[atom] - margin)
    for other in range(len(slope)):
        if slope[other] < lowest:
            lowest, entering = slope[other], other
    return entering


@_compiled("void(f8[:, ::1], f8[:, ::1], f8[::1], f8[:, ::1])")
def improve(gram: np.ndarray, products: np.ndarray, norms: np.ndarray, codes: np.ndarray) -> None:
    """Make each row of `codes` optimal, in place. It starts from what it holds, or if zero from the nearest atom.

    For atoms Z and points X, `gram` is Z·Zᵀ, `products` is X·Zᵀ and `norms` is each ‖x‖².
    """
    count = len(gram)
    support, factor = np.empty(count, np.int64), np.empty((count, count))
    forward, optimum, slope = np.empty(count), np.empty(count), np.empty(count)
    spread = 1e-100
    for atom in range(count):
        spread += gram[atom, atom] / count
    for point in range(len(codes)):
        code, own, scale = codes[point], products[point], 2 * norms[point] + spread
        if not np.isfinite(scale):
            code[:] = np.nan
            continue
        size = _start(gram, own, code, support)
        kept = 0
        for _ in range(10 * count):  # only rounding could make it cycle, and every step is on the simplex
            _affine_optimum(gram, own, scale, support[:size], kept, factor, forward, optimum)
            blocking = _advance(code, support[:size], optimum)
            if blocking >= 0:
                size -= 1
                kept = blocking
                for i in range(blocking, size):
                    support[i] = support[i + 1]
                continue
            entering = _entering(gram, own, code, support[:size], TOLERANCE * scale, slope)
            if entering < 0:
                break
            support[size] = entering
            kept = size
            size += 1

"""Archetypal analysis: minimise ‖X − A·B·X‖², with every row of A and of B on the simplex.

A sweep solves for A, and then for each row of B in turn. Both go on from their last solution.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from .simplex import improve

START_POINTS = 16  # mixed into each first archetype
CANDIDATES = 16  # points that may join an archetype's mixture in one sweep
UNUSED = 1e-7
WINDOW = 5  # sweeps over which the gain is averaged, since one that overshoots gains nothing


@dataclass(frozen=True)
class Factors:
    codes: np.ndarray  # A, (points, archetypes)
    mixtures: np.ndarray  # B, (archetypes, points); the archetypes are B·X
    objective: float


def factorise(points: np.ndarray, start: np.ndarray, *, sweeps: int, tolerance: float) -> Factors:
    """Sweep from the mixtures `start` until the relative gain of a sweep falls under `tolerance`."""
    negligible = 1e-3 * len(points) * points.var(axis=0).sum()  # an objective on its way to 0 has no relative end
    history: list[float] = []
    for factors in islice(descend(points, start), sweeps):
        history.append(now := factors.objective)
        if len(history) > WINDOW and history[-1 - WINDOW] - now <= WINDOW * tolerance * (now + negligible):
            break
    return factors


def descend(points: np.ndarray, start: np.ndarray) -> Iterator[Factors]:
    """The factors after each sweep, without end. The objective never rises.

    A sweep starts from archetypes carried further along their last move, and is undone if that did harm.
    """
    points = points - points.mean(axis=0, dtype=np.float64)
    norms, coarse = np.square(points).sum(axis=1), np.ascontiguousarray(points.T, np.float32)
    best = Factors(np.zeros((len(points), len(start))), start, np.inf)
    ahead = atoms = best.mixtures @ points
    momentum = 1.0
    while True:
        codes, mixtures, moved = best.codes.copy(), best.mixtures.copy(), ahead.copy()
        improve(ahead @ ahead.T, points @ ahead.T, norms, codes)
        overlap, pull = codes.T @ codes, codes.T @ points  # all that the objective needs to know of A
        used = overlap.diagonal() >= UNUSED
        for j in np.flatnonzero(used):
            target = moved[j] + (pull[j] - overlap[j] @ moved) / overlap[j, j]
            moved[j] = _remix(mixtures[j], target, points, slope=(atoms[j] - target).astype(np.float32) @ coarse)
        if len(unused := np.flatnonzero(~used)):
            worst = np.argsort(-np.square(points - codes @ moved).sum(axis=1), kind="stable")[: len(unused)]
            mixtures[unused] = 0
            mixtures[unused, worst], moved[unused] = 1, points[worst]
        objective = max(float(norms.sum() + np.vdot(moved, overlap @ moved - 2 * pull)), 0.0)
        if objective <= best.objective:
            best, ahead, atoms = Factors(codes, mixtures, objective), moved + momentum * (moved - atoms), moved
            momentum = min(1.2 * momentum, 1.0)
        else:
            ahead, momentum = atoms, momentum / 2
        yield best


def inner_start(points: int, count: int, random: np.random.Generator) -> np.ndarray:
    """Archetypes inside the cloud, which grow outwards.

    In many dimensions every noisy point is a corner of the hull, and an archetype that starts on one tends to stay.
    """
    mixtures, size = np.zeros((count, points)), min(START_POINTS, points)
    for mixture in mixtures:
        mixture[random.choice(points, size, replace=False)] = random.dirichlet(np.ones(size))
    return mixtures


def purest_start(codes: np.ndarray) -> np.ndarray:
    """For points that are codes, whose corners are known: for each atom, the point with the most of it."""
    return (codes.argmax(axis=0)[:, None] == np.arange(len(codes))).astype(np.float64)


def _remix(mixture: np.ndarray, target: np.ndarray, points: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """Bring `mixture`·points nearer to `target`, in place, with its own points and those of lowest `slope`."""
    own = mixture > 0
    slope[own] = -np.inf
    size = min(int(own.sum()) + CANDIDATES, len(points))
    rows = np.argpartition(slope, size - 1)[:size]
    near, weights = points[rows], mixture[None, rows]
    improve(near @ near.T, (near @ target)[None], np.array([target @ target]), weights)
    mixture[rows] = weights[0]
    return weights[0] @ near

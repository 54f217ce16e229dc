"""Random gamma, noise and flips."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

CHANCE = 0.5  # of each change, for each row
GAMMAS = (0.8, 1.2)
MOST_NOISE = 0.05  # as a standard deviation


def flip_together(scans: Sequence[Tensor]) -> None:
    """Mirror rows along y and along x, in place, and the same way in every scan. Depth is never flipped."""
    for axis in (-2, -1):
        rows = _chosen(len(scans[0]))
        for each in scans:
            positions = rows.to(each.device, non_blocking=True)
            each.index_copy_(0, positions, each.index_select(0, positions).flip(axis))


def random_gamma(scans: Tensor) -> None:
    rows = _chosen(len(scans))
    for row, gamma in zip(rows.tolist(), torch.empty(len(rows)).uniform_(*GAMMAS).tolist(), strict=True):
        scans[row].pow_(gamma)


def random_noise(scans: Tensor) -> None:
    """Drawing noise costs more than all else here, so a batch's rows share one field, each at a strength of its own."""
    rows, field = _chosen(len(scans)), torch.randn_like(scans[0])
    for row, deviation in zip(rows.tolist(), (MOST_NOISE * torch.rand(len(rows))).tolist(), strict=True):
        scans[row].add_(field, alpha=deviation)


def _chosen(rows: int) -> Tensor:
    """Drawn on the CPU, so that a GPU is never waited for."""
    return (torch.rand(rows) < CHANCE).nonzero()[:, 0]

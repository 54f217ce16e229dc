"""The paper's Algorithm 1: an absent modality is rebuilt from the other's codes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor

from .networks import MLP, Network, through


def borrowed_share(t: int, gamma: float) -> float:
    """The weight of the present modality's specific code in round t."""
    return math.exp(-gamma * t)


@torch.no_grad()
def impute(network: Network, x: Sequence[Tensor], observed: Tensor, rounds: range, gamma: float) -> None:
    """Improve in place the estimates that `x` holds wherever `observed` (modalities, rows) is false."""
    for absent, lacking in enumerate(~observed):
        if len(rows := lacking.nonzero()[:, 0]):
            x[absent][rows] = _rebuild(network, absent, x[absent][rows], x[1 - absent][rows], rounds, gamma)


def _rebuild(network: Network, absent: int, estimate: Tensor, present: Tensor, rounds: range, gamma: float) -> Tensor:
    common, code = network.dims[0], sum(network.dims)
    c_b, s_b = network.split(network.encoders[1 - absent](present)[:, :code])

    # The rounds need only the specific part of E's output, and c_b adds the same to G's first layer in each.
    *encoder, (weight, bias) = cast("MLP", network.encoders[absent]).layers
    encoder.append((weight[common:code], bias[common:code]))
    (weight, bias), *decoder = cast("MLP", network.decoders[absent]).layers
    decoder.insert(0, (weight[:, common:].contiguous(), torch.addmm(bias, c_b, weight[:, :common].T)))

    # Nothing in training makes E after G a contraction, so without limits the estimate can grow with every round.
    low, high = network.limits.split(network.features, 1)[absent]
    for t in rounds:
        blended = through(encoder, estimate).lerp_(s_b, borrowed_share(t, gamma))
        estimate = through(decoder, blended).clamp_(low, high)
    return estimate

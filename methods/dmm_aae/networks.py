"""The encoders E, the decoders G, the predictor P and the discriminator D."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SLOPE = 0.2

Layers = Sequence[tuple[Tensor, Tensor]]


def through(layers: Layers, x: Tensor) -> Tensor:
    """Linear layers with LeakyReLU between them. At these sizes a module call costs as much as a layer."""
    for weight, bias in layers[:-1]:
        x = F.leaky_relu(F.linear(x, weight, bias), SLOPE, inplace=True)
    return F.linear(x, *layers[-1])


class MLP(nn.Module):
    def __init__(self, *sizes: int) -> None:
        super().__init__()
        self.linear = nn.ModuleList(linear := [nn.Linear(*pair) for pair in pairwise(sizes)])
        self.layers: Layers = [(each.weight, each.bias) for each in linear]

    def forward(self, x: Tensor) -> Tensor:
        return through(self.layers, x)


class Network(nn.Module):
    """E, G and P. Codes are stacked as (modalities, rows, length), with the common code first in each.

    With one modality it is the baselines' plain autoencoder, since P and G then read the whole code.
    """

    shares: Tensor
    limits: Tensor  # (2, all features): the least and the greatest value that imputation may give

    def __init__(self, features: Sequence[int], *, dims: tuple[int, int], width: int, w1: float) -> None:
        super().__init__()
        self.features, self.dims, code = list(features), dims, sum(dims)
        self.encoders = nn.ModuleList(MLP(m, width, width // 2, 2 * code) for m in features)
        self.decoders = nn.ModuleList(MLP(code, width // 2, width, m) for m in features)
        self.predictor = MLP(dims[0] + len(features) * dims[1], width // 4, 1)
        shares = torch.tensor([w1, 1 - w1] if len(features) == 2 else [1.0])
        self.register_buffer("shares", shares[:, None, None], persistent=False)
        self.register_buffer("limits", torch.tensor([[-math.inf], [math.inf]]).repeat(1, sum(features)))

    def encode(self, x: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """The codes' means and log-variances."""
        return torch.stack([encoder(block) for encoder, block in zip(self.encoders, x, strict=True)]).chunk(2, -1)

    def split(self, codes: Tensor) -> tuple[Tensor, ...]:
        """The common and the specific part."""
        return codes.split(self.dims, -1)

    def predict(self, common: Tensor, specific: Tensor) -> Tensor:
        """(rows, 1)."""
        return self.predictor(torch.cat([(self.shares * common).sum(0), *specific], 1))


def discriminator(dims: tuple[int, int], width: int) -> MLP:
    """D up to its sigmoid, which the losses apply."""
    return MLP(sum(dims), width // 4, 1)

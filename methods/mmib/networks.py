"""The backbones, the prediction path and the bottleneck path. Tensors that differ by view travel as lists."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..common.backbones import Backbone
from .parameters import MMIB
from .variants import Variant

SPREAD_SHIFT = 5.0  # codes start almost free of noise
SOFTPLUS_IS_EXP = -17.0  # below this, the two are equal in single precision


@dataclass(frozen=True)
class Code:
    """A diagonal Gaussian for each row."""

    mu: Tensor
    sigma: Tensor
    log_sigma: Tensor

    @classmethod
    def of(cls, outputs: Tensor) -> Code:
        """From an MLP's 2K outputs."""
        mu, raw = outputs.chunk(2, dim=1)
        shifted = raw - SPREAD_SHIFT
        # One step at the paper's learning rate can round σ to 0, whose logarithm would end the training.
        log_sigma = F.softplus(shifted.clamp_min(SOFTPLUS_IS_EXP)).log()
        return cls(mu, F.softplus(shifted), torch.where(shifted < SOFTPLUS_IS_EXP, shifted, log_sigma))

    def draw(self, *, noisy: bool) -> Tensor:
        return torch.addcmul(self.mu, self.sigma, torch.randn_like(self.mu)) if noisy else self.mu


class Backbones(nn.Module):
    """Each view's pooled features f_j, from a backbone of its own or from one for all."""

    def __init__(self, name: str, count: int, *, pretrained: bool = False) -> None:
        super().__init__()
        backbones = [Backbone(name, pretrained=pretrained) for _ in range(count)]
        self.each = nn.ModuleList(backbones)
        self.features = backbones[0].features

    def forward(self, views: Sequence[Tensor]) -> list[Tensor]:
        if len(self.each) == len(views):
            return [backbone(view) for backbone, view in zip(self.each, views, strict=True)]
        # One pass for all, because batch normalisation keeps one set of statistics to predict with.
        return list(self.each[0](torch.cat(torch.broadcast_tensors(*views))).chunk(len(views)))


class PredictionPath(nn.Module):
    def __init__(self, views: int, features: int, width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(features, width) for _ in range(views))
        self.label = nn.Linear(views * width, 1)

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        return self.label(torch.cat([layer(f) for layer, f in zip(self.layers, features, strict=True)], 1))[:, 0]


class BottleneckPath(nn.Module):
    def __init__(self, views: int, features: int, hidden: int, k: int) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(_mlp(features, hidden, hidden, 2 * k) for _ in range(views))
        self.joint = _mlp(views * k, 2 * k, 2 * k)
        self.label = nn.Linear(k, 1)

    def forward(self, features: Sequence[Tensor]) -> tuple[Tensor, list[Code]]:
        """The logit of q(y|r), and each view's code. In evaluation mode every ε is 0."""
        codes = [Code.of(encoder(f)) for encoder, f in zip(self.encoders, features, strict=True)]
        joint = Code.of(self.joint(torch.cat([code.draw(noisy=self.training) for code in codes], 1)))
        return self.label(joint.draw(noisy=self.training))[:, 0], codes


class Heads(nn.Module):
    """All that follows the backbones. It maps their features to the logit of ŷ."""

    def __init__(self, settings: MMIB, variant: Variant, features: int) -> None:
        super().__init__()
        views = len(variant.views)
        self.prediction = PredictionPath(views, features, settings.width)
        self.bottleneck = (
            BottleneckPath(views, features, settings.hidden, settings.code_size) if variant.bottleneck else None
        )
        self.joint = variant.bottleneck and (settings.head == "joint" if settings.head else settings.frozen)

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        return self.bottleneck(features)[0] if self.bottleneck and self.joint else self.prediction(features)


class MMIBNet(nn.Module):
    def __init__(self, backbones: nn.Module, heads: Heads) -> None:
        super().__init__()
        self.backbones = backbones
        self.heads = heads

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        return self.heads(self.backbones(views))


def build(settings: MMIB, variant: Variant, *, pretrained: bool = False) -> MMIBNet:
    count = 1 if settings.shared or settings.frozen else len(variant.views)
    backbones = Backbones(settings.backbone, count, pretrained=pretrained)
    return MMIBNet(backbones, Heads(settings, variant, backbones.features))


def _mlp(*widths: int) -> nn.Module:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])

"""The settings that shape a network's training."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from .networks import Network
from .parameters import DMMAAE
from .variants import VARIANTS


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Part of a network's key in the stage cache. `t_max` is not here, since it acts only after training."""

    dims: tuple[int, int]
    width: int
    w1: float
    cross: bool
    lambda_reg: float
    lambda_dis: float
    lambda_adv: float
    distance: str
    non_saturating: bool
    lr: float
    weight_decay: float
    batch_size: int
    gamma: float
    t0: int

    @classmethod
    def of(cls, settings: DMMAAE) -> Recipe:
        variant = VARIANTS[settings.variant]
        values: dict[str, Any] = dict(settings) | {
            "cross": variant.cross,
            "lambda_dis": settings.lambda_dis * variant.ratio,
            "lambda_adv": settings.lambda_adv * variant.adversarial,
        }
        return cls(**{field.name: values[field.name] for field in fields(cls)})

    def network(self, features: Sequence[int]) -> Network:
        return Network(features, dims=self.dims, width=self.width, w1=self.w1)

"""Whether the parameters and the data suit each other."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

from .base_model import first_division
from .design import design_for
from .networks import Model
from .parameters import Fusion

if TYPE_CHECKING:
    from orchestrator.data import Part
    from orchestrator.trial import Params


def check(params: Params, part: Part) -> str:
    """Build and run the model on the meta device, and describe it."""
    settings = Fusion(**params)
    variant, design = design_for(settings, part)
    if variant.finetuned:
        first_division(part, seed=0)
    with torch.device("meta"):
        model = Model(design).eval()
        model({kind: torch.empty(2, stack.channels, *stack.size) for kind, stack in design.stacks.items()})
    reads = " and ".join(
        f"{' + '.join(stack.names)} at {'×'.join(map(str, stack.size))}" for stack in design.stacks.values()
    )
    backbones, weights = " and ".join(design.backbones), sum(each.numel() for each in model.parameters())
    return f"{settings.variant}: {backbones} on {reads}, {design.classes} classes; {weights:,} weights"

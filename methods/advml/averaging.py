"""The moving average by which the teacher's backbone follows the student's."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import nn


def moving_average(follower: nn.Module, leader: nn.Module, alpha: float) -> Callable[[], None]:
    """Each call of the result sets `follower` to α·follower + (1−α)·leader, in weights and running statistics."""
    # These share their storage with the modules, so they stay current through training and through a resume.
    own, other = (
        [tensor for tensor in module.state_dict().values() if tensor.is_floating_point()]
        for module in (follower, leader)
    )

    def follow() -> None:
        torch._foreach_lerp_(own, other, 1 - alpha)

    return follow

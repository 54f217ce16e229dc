"""Hierarchical fusion's third branch, which merges the 2D and 3D maps at every scale."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from orchestrator.errors import InputError

from ..common.staged_backbones import StagedBackbone
from .parameters import Conversion

Shape = Sequence[int]  # of a map: (channels, y, x) or (channels, z, y, x)


def conversion_kernel(flat: Shape, deep: Shape) -> tuple[int, int]:
    """The kernel with which a convolution of stride 2 takes the 2D map to the 3D map's (y, x)."""
    return flat[-2] - 2 * (deep[-2] - 1), flat[-1] - 2 * (deep[-1] - 1)


def conversion_2d(flat: Shape, deep: Shape, conversion: Conversion) -> nn.Module:
    if conversion == "pooled":
        return nn.Sequential(nn.AdaptiveAvgPool2d((deep[-2], deep[-1])), nn.Conv2d(flat[0], flat[0], 1))
    if min(kernel := conversion_kernel(flat, deep)) < 1:
        raise ValueError(f"A 2D map of {tuple(flat)} is too small for a 3D map of {tuple(deep)}.")
    return nn.Conv2d(flat[0], flat[0], kernel, stride=2)


def conversion_3d(deep: Shape, conversion: Conversion) -> nn.Sequential:
    """Collapses the depth, and drops its axis."""
    channels, depth = deep[:2]
    if conversion == "pooled":
        return nn.Sequential(nn.AvgPool3d((depth, 1, 1)), nn.Flatten(1, 2), nn.Conv2d(channels, channels, 1))
    return nn.Sequential(nn.Conv3d(channels, channels, (depth, 1, 1)), nn.Flatten(1, 2))


class ThirdBranch(nn.Module):
    """m_s = Red_s([Stage_s(m_{s-1}), u_s, v_s]), where u_s and v_s are the converted 3D and 2D maps."""

    def __init__(self, backbone: str, flat: Sequence[Shape], deep: Sequence[Shape], conversion: Conversion) -> None:
        super().__init__()
        self.from_2d = nn.ModuleList(conversion_2d(*shapes, conversion) for shapes in zip(flat, deep, strict=True))
        self.from_3d = nn.ModuleList(conversion_3d(shape, conversion) for shape in deep)
        self.stages = StagedBackbone(backbone, dims=2, channels=1).stages[1:]
        self.reductions = nn.ModuleList(_reduction(shape[0], 3 if scale else 2) for scale, shape in enumerate(flat))

    def forward(self, flat: Sequence[Tensor], deep: Sequence[Tensor]) -> Tensor:
        merged = None
        for scale, reduction in enumerate(self.reductions):
            carried = [self.stages[scale - 1](merged)] if scale else []
            maps = [*carried, self.from_3d[scale](deep[scale]), self.from_2d[scale](flat[scale])]
            merged = reduction(torch.cat(maps, 1))
        assert merged is not None
        return merged


def require_room(backbone: StagedBackbone, image_size: Shape, deep: Sequence[Shape]) -> None:
    """The literal 2D conversions need a positive kernel at every scale, along both axes."""

    def fits(size: Shape, axis: int) -> bool:
        return all(conversion_kernel(*shapes)[axis] > 0 for shapes in zip(backbone.map_shapes(size), deep, strict=True))

    if fits(image_size, 0) and fits(image_size, 1):
        return
    sides = range(1, 64 * max(deep[-1][-2:]) + 64)  # the last map is a 32nd of the input
    least = [sides[bisect_left(sides, True, key=lambda side: fits((side, side), axis))] for axis in (0, 1)]
    raise InputError(
        f"Images of {list(image_size)} are too small for the paper's conversion layers, which need about twice the "
        f"volume's y and x. Set `image_size` to at least {least}, shrink `volume_size`, or set `conversion` to pooled."
    )


def _reduction(channels: int, maps: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(maps * channels, channels, 1, bias=False), nn.BatchNorm2d(channels), nn.ReLU(True))

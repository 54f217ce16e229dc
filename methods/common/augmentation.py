"""Augmentation of whole batches, on the device that holds them."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional as F

CURVE_POINTS = 1000


def bezier_map(p1: Tensor, p2: Tensor, intensities: Tensor) -> Tensor:
    """Read cubic Bézier curves from (0, 0) to (1, 1) as functions: (curves, 2) control points give (curves, n)."""
    t = torch.linspace(0, 1, CURVE_POINTS, device=p1.device)
    x, y = (3 * t * (1 - t) ** 2 * p1.T[..., None] + 3 * t**2 * (1 - t) * p2.T[..., None] + t**3).contiguous()
    wanted = intensities.expand(len(x), -1).contiguous()
    right = torch.searchsorted(x, wanted).clamp(1, CURVE_POINTS - 1)
    x0, x1 = x.gather(1, right - 1), x.gather(1, right)
    along = ((wanted - x0) / (x1 - x0).clamp_min(1e-12)).clamp(0, 1)
    return torch.lerp(y.gather(1, right - 1), y.gather(1, right), along)


def random_bezier(images: Tensor, probability: float = 1.0) -> Tensor:
    """uint8 images to intensities in [0, 1]. With `probability`, each goes through a random curve of its own."""
    if not probability:
        return images / 255
    p1, p2 = torch.rand(2, len(images), 2, device=images.device)
    # Looking up 256 levels is much cheaper than interpolating at every pixel.
    levels = torch.linspace(0, 1, 256, device=images.device)
    chosen = torch.rand(len(images), 1, device=images.device) < probability
    table = torch.where(chosen, bezier_map(p1, p2, levels), levels)
    return table.gather(1, images.flatten(1).long()).view(images.shape)


def random_flips(images: Tensor) -> Tensor:
    """Mirror each image along each spatial axis with probability one half."""
    for axis in range(2, images.ndim):
        chosen = torch.rand(len(images), *[1] * (images.ndim - 1), device=images.device) < 0.5
        images = torch.where(chosen, images.flip(axis), images)
    return images


def random_turns(images: Tensor, degrees: float, *, flips: bool) -> Tensor:
    """Rotate each square image by up to `degrees`, and mirror it as `random_flips` does. Its channels move together."""
    if not degrees:
        return random_flips(images) if flips else images
    angle = math.radians(degrees) * _about_zero(len(images), device=images.device)
    cos, sin, zero = angle.cos(), angle.sin(), torch.zeros_like(angle)
    theta = torch.stack([cos, -sin, zero, sin, cos, zero], 1).view(-1, 2, 3)
    if flips:
        theta = torch.where(torch.rand(len(images), 2, 1, device=images.device) < 0.5, -theta, theta)
    grid = F.affine_grid(theta, list(images.shape), align_corners=False)
    # Black corners would be seen in training alone.
    return F.grid_sample(images, grid, padding_mode="reflection", align_corners=False)


def random_jitter(images: Tensor, strength: float) -> Tensor:
    """Scale each image's contrast and its brightness, each by a factor within 1 ± `strength`. Values stay in [0, 1]."""
    if not strength:
        return images
    contrast, brightness = 1 + strength * _about_zero(2, len(images), 1, 1, 1, device=images.device)
    level = images.mean((1, 2, 3), keepdim=True)
    return torch.addcmul(level * (1 - contrast) * brightness, images, contrast * brightness).clamp_(0, 1)


def _about_zero(*shape: int, device: torch.device) -> Tensor:
    return torch.empty(shape, device=device).uniform_(-1, 1)

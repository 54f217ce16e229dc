"""Photographs in the one form that backbones are fed: square, RGB, eight bits."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch.nn import functional as F

from orchestrator.errors import InputError

if TYPE_CHECKING:
    from orchestrator.data import Part

CHUNK = 16  # full-size photographs held as floats at one time


def square_images(images: np.ndarray, size: int) -> np.ndarray:
    """The central square of each (channels, height, width) image, as uint8 (rows, 3, size, size)."""
    if images.ndim != 4 or images.shape[1] not in (1, 3):
        raise InputError(f"Images must be grey or RGB, shaped (channels, height, width), not {images.shape[1:]}.")
    height, width = images.shape[2:]
    side = min(height, width)
    top, left = (height - side) // 2, (width - side) // 2
    squares = np.empty((len(images), 3, size, size), np.uint8)
    for start in range(0, len(images), CHUNK):
        crops = images[start : start + CHUNK, :, top : top + side, left : left + side]
        resized = F.interpolate(
            torch.from_numpy(_intensities(crops)), size=(size, size), mode="bilinear", antialias=True
        )
        squares[start : start + CHUNK] = (255 * resized).round().byte().numpy()
    return squares


def square_images_of(part: Part, name: str, size: int) -> np.ndarray:
    """`square_images` of one input, as a stage. Only a few full-size images are in memory at a time."""
    squares = np.empty((len(part), 3, size, size), np.uint8)
    for start in range(0, len(part), CHUNK):
        rows = np.arange(start, min(start + CHUNK, len(part)))
        squares[rows] = square_images(part.take(name, rows), size)
    return squares


def _intensities(images: np.ndarray) -> np.ndarray:
    """In [0, 1]. Real values are in unknown units, so each such image is stretched over its own range."""
    if images.dtype.kind == "u":
        return images.astype(np.float32) / np.iinfo(images.dtype).max
    above = (images - images.min((1, 2, 3), keepdims=True)).astype(np.float32)
    return above / above.max((1, 2, 3), keepdims=True).clip(np.finfo(np.float32).tiny)

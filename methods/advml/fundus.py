"""Drawings that resemble fundus photographs, for the simulated cohort."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

SIZE = 48
MOST_DRUSEN = 16

_X, _Y = np.meshgrid(*[np.linspace(-1, 1, SIZE, dtype=np.float32)] * 2)
_RADIUS = np.hypot(_X, _Y)

_DISC, _DRUSE, _ATROPHY, _BLOOD = np.array(
    [[250, 225, 160], [250, 220, 110], [235, 190, 150], [70, 10, 10]], np.float32
)


@dataclass(frozen=True)
class Eye:
    """What stays the same between visits."""

    retina: np.ndarray  # (SIZE, SIZE, 3), healthy
    drusen: np.ndarray  # (MOST_DRUSEN, SIZE, SIZE), in the order in which they appear
    lesion: np.ndarray  # (SIZE, SIZE), the mark of advanced disease
    lesion_colour: np.ndarray


def draw_eye(random: np.random.Generator, *, right: bool) -> Eye:
    disc_x = 0.62 if right else -0.62
    shade = 1 - 0.3 * _RADIUS**2 - 0.3 * _spot(0, 0, 0.2)
    retina = shade[..., None] * np.array([190, 90, 45], np.float32) * random.uniform(0.85, 1.15, 3).astype(np.float32)
    for bend in random.uniform(0.45, 0.7, 2) * (1, -1):
        arcade = bend * np.sqrt(np.abs(_X - disc_x))
        retina = _paint(retina, 0.45 * np.exp(-(((_Y - arcade) / 0.04) ** 2)), _BLOOD)
    return Eye(
        retina=_paint(retina, _spot(disc_x, 0, 0.14), _DISC),
        drusen=np.stack([_spot(x, y, 0.06) for x, y in random.normal(0, 0.26, (MOST_DRUSEN, 2))]),
        lesion=_spot(random.normal(0, 0.08), random.normal(0, 0.08), random.uniform(0.14, 0.28)),
        lesion_colour=_BLOOD if random.random() < 0.5 else _ATROPHY,
    )


def photograph(random: np.random.Generator, eye: Eye, *, drusen: float, advanced: bool) -> np.ndarray:
    """A uint8 (SIZE, SIZE, 3) picture. `drusen` runs from 0 for none to 1 for all."""
    visible = np.clip(drusen * MOST_DRUSEN - np.arange(MOST_DRUSEN), 0, 1).astype(np.float32)
    picture = _paint(eye.retina, 0.85 * (visible[:, None, None] * eye.drusen).max(0), _DRUSE)
    if advanced:
        picture = _paint(picture, 0.9 * eye.lesion, eye.lesion_colour)
    picture = picture * random.uniform(0.85, 1.1) + 5 * random.standard_normal(picture.shape, np.float32)
    return (picture * (_RADIUS < 1)[..., None]).clip(0, 255).astype(np.uint8)


def _spot(x: float, y: float, radius: float) -> np.ndarray:
    """Opacity of a round patch with a soft edge."""
    return np.clip((radius - np.hypot(_X - float(x), _Y - float(y))) / 0.06 + 0.5, 0, 1)


def _paint(picture: np.ndarray, opacity: np.ndarray, colour: np.ndarray) -> np.ndarray:
    return picture + opacity[..., None] * (colour - picture)

"""Networks and their optimisers, from the settings that pretraining and the student's training have in common."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import nn

from ..common.backbones import Backbone
from ..common.loop import adam
from .batches import Batch
from .networks import Student, Teacher
from .parameters import AdvML
from .variants import VARIANTS

BETAS = (0.9, 0.99)
GAN_BETAS = (0.5, 0.999)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Part of the teacher's key in the stage cache: a field added here splits teachers that are now shared."""

    backbone: str
    pretrained: bool
    width: int
    bezier: float
    gamma: float
    lr: float
    weight_decay: float

    @classmethod
    def of(cls, settings: AdvML) -> Recipe:
        return cls(
            backbone=settings.backbone,
            pretrained=settings.pretrained,
            width=settings.width,
            bezier=settings.bezier,
            gamma=settings.gamma if VARIANTS[settings.variant].focal else 0.0,
            lr=settings.lr,
            weight_decay=settings.weight_decay,
        )

    def network(self, kind: Literal["M", "S"], sample: Batch) -> Teacher | Student:
        """A fresh network, sized for the inputs and classes of `sample`."""
        if kind == "S":
            return self.student(sample)
        genes, ages = sample.genes().shape[1], sample.age().shape[1]
        teacher = Teacher(self._backbone(), genes=genes, ages=ages, width=self.width, classes=sample.classes)
        return teacher.to(sample.device)

    def student(self, sample: Batch, backbone: Backbone | None = None) -> Student:
        return Student(backbone or self._backbone(), width=self.width, classes=sample.classes).to(sample.device)

    def optimizer(self, *networks: Teacher | Student) -> torch.optim.Adam:
        named = [pair for network in networks for pair in network.named_parameters()]
        generators = [parameter for name, parameter in named if name.startswith("generator.")]
        others = [parameter for name, parameter in named if not name.startswith("generator.")]
        groups = [{"params": others}, {"params": generators, "betas": GAN_BETAS}]
        return adam(groups, lr=self.lr, betas=BETAS, weight_decay=self.weight_decay)

    def gan_optimizer(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Adam:
        return adam(parameters, lr=self.lr, betas=GAN_BETAS, weight_decay=self.weight_decay)

    def _backbone(self) -> Backbone:
        return Backbone(self.backbone, pretrained=self.pretrained)

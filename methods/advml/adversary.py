"""The hypersphere GAN, which teaches the student's generator the distribution of h."""

from __future__ import annotations

import torch
from torch import Tensor

from ..common.loop import descend
from .losses import centre_loss, discriminator_loss, generator_loss, hypersphere_score, radius_loss
from .networks import Discriminator
from .recipe import Recipe


class Adversary:
    """The discriminator with its two optimisers."""

    def __init__(self, recipe: Recipe, tau: float, device: str) -> None:
        self.tau = tau
        self.discriminator = Discriminator(recipe.width).to(device)
        self.centre_optimizer = recipe.gan_optimizer([self.discriminator.centre])
        self.optimizer = recipe.gan_optimizer([*self.discriminator.embedding.parameters(), self.discriminator.axis])
        self.state = (self.discriminator, self.centre_optimizer, self.optimizer)

    def play(self, real: Tensor, fake: Tensor) -> dict[str, Tensor]:
        """Step the centre, then the discriminator. `loss_g` is measured after both, for the student to step on."""
        embeddings = self.discriminator(real, fake.detach())
        losses = self.step_centre(embeddings) | self.step_discriminator(embeddings)
        offsets = self.discriminator(real, fake) - self.discriminator.centre
        return losses | {"loss_g": generator_loss(*self._scores(offsets), tau=self.tau)}

    def step_centre(self, embeddings: Tensor) -> dict[str, Tensor]:
        loss = centre_loss(embeddings.detach() - self.discriminator.centre)
        descend(self.centre_optimizer, loss)
        return {"loss_c": loss}

    def step_discriminator(self, embeddings: Tensor) -> dict[str, Tensor]:
        offsets = embeddings - self.discriminator.centre
        loss_d, loss_rad = discriminator_loss(*self._scores(offsets), tau=self.tau), radius_loss(offsets)
        descend(self.optimizer, loss_d + loss_rad)
        return {"loss_d": loss_d, "loss_rad": loss_rad}

    def _scores(self, offsets: Tensor) -> tuple[Tensor, Tensor]:
        real, fake = torch.chunk(hypersphere_score(offsets, self.discriminator.axis), 2)
        return real, fake

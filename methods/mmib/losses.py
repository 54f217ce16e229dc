"""L_cls, KL_j, L_ib and their sum L."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

from torch import Tensor
from torch.nn import functional as F

from .networks import Code, Heads

Reduction = Literal["sum", "mean"]


def classification_loss(logits: Tensor, target: Tensor) -> Tensor:
    """L_cls. Of the joint code's logits, it is the mean of −ln q(y|r)."""
    return F.binary_cross_entropy_with_logits(logits, target.to(logits.dtype))


def kl(code: Code, reduction: Reduction = "sum") -> Tensor:
    """KL_j, from the standard normal prior: an upper bound on I(X_j; R_j), in nats."""
    coordinates = (code.mu.square() + code.sigma.square() - 1) / 2 - code.log_sigma
    return coordinates.sum(1).mean() if reduction == "sum" else coordinates.mean()


def bottleneck_loss(joint_logits: Tensor, target: Tensor, kls: Sequence[Tensor], lambdas: Sequence[float]) -> Tensor:
    """L_ib."""
    penalties = (weight * term for weight, term in zip(lambdas, kls, strict=True))
    return sum(penalties, classification_loss(joint_logits, target))


def total_loss(
    heads: Heads, features: Sequence[Tensor], target: Tensor, lambdas: Mapping[str, float], reduction: Reduction
) -> dict[str, Tensor]:
    """L as `loss`, with its terms and the batch's accuracy. `lambdas` is by view, in the order of `features`."""
    logits = heads.prediction(features)
    loss_cls = classification_loss(logits, target)
    terms = {"loss": loss_cls, "loss_cls": loss_cls}
    if heads.bottleneck:
        joint_logits, codes = heads.bottleneck(features)
        kls = [kl(code, reduction) for code in codes]
        loss_ib = bottleneck_loss(joint_logits, target, kls, list(lambdas.values()))
        terms |= {"loss": loss_cls + loss_ib, "loss_ib": loss_ib}
        terms |= {f"kl_{view}": term for view, term in zip(lambdas, kls, strict=True)}
        logits = joint_logits if heads.joint else logits
    return terms | {"train_accuracy": ((logits > 0) == target).float().mean()}

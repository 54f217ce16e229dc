"""The parameters of fusion. The defaults are the paper's for GAMMA."""

from typing import Literal

from pydantic import PositiveInt, field_validator

from orchestrator.errors import nearest
from orchestrator.trial import Parameters, parameter

from .variants import SINGLE, VARIANTS

Conversion = Literal["literal", "pooled"]


class Fusion(Parameters):
    variant: str = parameter("hierarchical", f"{', '.join(VARIANTS)}, or single_ and an input's name")
    backbone: str | None = parameter(None, "A ResNet or DenseNet; unset, resnet50, or resnet34 for challenge_baseline")
    second_backbone: str = parameter("resnet101", "The backbone of the ensemble's other model")
    conversion: Conversion = parameter(
        "literal", "The paper's conversion layers, or pooled ones with far fewer weights"
    )

    image_size: PositiveInt | tuple[PositiveInt, PositiveInt] = parameter(448, "Images are resized to a side or [y, x]")
    volume_size: tuple[PositiveInt, PositiveInt, PositiveInt] = parameter(
        (256, 224, 164), "Volumes are resized to [z, y, x]", symbol="Z, X, Y"
    )
    crop: bool = parameter(True, "Cut away each scan's black borders before resizing")

    lr: float = parameter(1e-4, "Adam's learning rate", gt=0)
    weight_decay: float = parameter(1e-4, "Adam's weight decay", ge=0)
    batch_size: int = parameter(4, "The largest batch", ge=2)
    base_epochs: int = parameter(100, "Epochs of the model that fine-tuning starts from", ge=1)
    finetune_rate: float = parameter(0.1, "Fine-tuning's learning rate, as a share of lr", gt=0)

    @field_validator("variant")
    @classmethod
    def _known(cls, variant: str) -> str:
        if variant not in VARIANTS and not variant.startswith(SINGLE):
            raise ValueError(f"there is no variant {variant!r}. {nearest(variant, VARIANTS)}")
        return variant

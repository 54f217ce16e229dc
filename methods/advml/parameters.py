"""AdvML's parameters. The defaults are the paper's."""

from typing import Literal

from orchestrator.trial import Parameters, parameter

from .variants import VARIANTS


class AdvML(Parameters):
    variant: Literal[*VARIANTS] = parameter("advml", "The method, an ablation or a baseline")  # type: ignore[valid-type]
    gap: float | None = parameter(None, "Time between paired visits; unset, the data file's", gt=0)

    backbone: str = parameter("resnet18", "resnet_tiny, resnet_small or a timm model")
    pretrained: bool = parameter(False, "Download timm's weights for the backbone")
    image_size: int = parameter(224, "Side of the square that photographs are resized to", ge=8)
    width: int = parameter(256, "Length of the genetic representation h", ge=2)
    bezier: float = parameter(1.0, "Share of training images whose intensities follow a random curve", ge=0, le=1)

    lr: float = parameter(3e-4, "Adam's learning rate", gt=0)
    weight_decay: float = parameter(1e-4, "Adam's weight decay", ge=0)
    batch_size: int | None = parameter(None, "The student's batch; unset, 32 for AdvML and 128 for baselines", ge=2)
    teacher_epochs: int | None = parameter(None, "Epochs of pretraining; unset, 10 for AdvML and 20 for KD", ge=1)
    teacher_batch_size: int = parameter(128, "Batch in pretraining", ge=2)

    gamma: float = parameter(2.0, "Exponent of the focal loss", symbol="γ", ge=0)
    w_ent: float = parameter(1.0, "Weight of the teacher's entropy term", ge=0)
    ent_floor: float | None = parameter(-1.0, "L_ent below this earns the teacher no more; null for no floor", lt=0)
    temperature: float | None = parameter(
        None, "Temperature of distillation; unset, 3 for AdvML and KD, 2 for KDCL, 1 for DML", symbol="T", gt=0
    )
    w_kd: float = parameter(1.0, "Weight of distillation", symbol="λ1, KDCL's λ", ge=0)
    w_adv: float = parameter(1.0, "Weight of the generator's adversarial loss", symbol="λ2", ge=0)
    tau: float = parameter(10.0, "Slope of the sigmoid in the adversarial losses", symbol="λ", gt=0)
    alpha: float = parameter(
        0.9995, "Share of its backbone that the teacher keeps at each step", symbol="α", ge=0, le=1
    )

"""MMIB-Net's parameters. The defaults are the paper's, where it gives one."""

from typing import Literal

from orchestrator.trial import Parameters, parameter


class MMIB(Parameters):
    variant: str = parameter("mmib", "mmib, multimodal, three or single_<view>")
    views: list[str] | None = parameter(None, "The views to use; unset, all, or the first three for `three`")

    backbone: str = parameter(
        "resnet50",
        "resnet50, seresnet50, resnext50_32x4d, wide_resnet50_2, res2net50_26w_4s, resnet18, any other timm model, "
        "resnet_small or resnet_tiny",
    )
    pretrained: bool = parameter(False, "Download timm's ImageNet weights for the backbone")
    shared: bool = parameter(False, "One backbone for all views")
    frozen: bool = parameter(False, "Train no backbone: features are computed once, without augmentation")
    image_size: int = parameter(224, "Side of the square that views are resized to", ge=8)
    width: int = parameter(128, "Outputs of each view's layer in the prediction path", ge=1)

    code_size: int = parameter(144, "Length of each view's code, and of the joint code", symbol="K", key="K", ge=1)
    compression: float = parameter(
        0.3, "Weight of each view's KL term", symbol="λ_j", key="lambda", family="view", ge=0
    )
    kl_reduction: Literal["sum", "mean"] = parameter("sum", "How a KL term joins its K coordinates: sum or mean")
    hidden: int = parameter(1024, "Width of the two hidden layers before each view's code", ge=1)
    head: Literal["prediction", "joint"] | None = parameter(
        None, "What mmib predicts from: the prediction path or the joint code; unset, joint only when frozen"
    )

    lr: float = parameter(0.01, "Adam's learning rate", gt=0)
    weight_decay: float = parameter(0.0, "Adam's weight decay", ge=0)
    batch_size: int = parameter(16, "Cases in a batch, at most", ge=2)
    flips: bool = parameter(True, "Mirror training cases at random, along both axes")
    rotation: float = parameter(15.0, "Largest random rotation of a training case, in degrees", ge=0, le=180)
    jitter: float = parameter(0.2, "Largest random change of a view's brightness and contrast", ge=0, lt=1)

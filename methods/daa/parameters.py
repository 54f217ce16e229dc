"""DAA's parameters. The defaults are the paper's, where it gives them."""

from typing import Literal

from orchestrator.trial import Parameters, parameter

from .variants import VARIANTS


class DAA(Parameters):
    variant: Literal[*VARIANTS] = parameter("daa", "The method or a baseline")  # type: ignore[valid-type]

    archetypes: int = parameter(128, "Archetypes in each layer", symbol="k", ge=1)
    depth: int = parameter(7, "Layers of archetypes", symbol="L", ge=1)
    sweeps: int = parameter(100, "Most sweeps of the solver for one layer", ge=1)
    tolerance: float = parameter(1e-4, "The solver stops when a sweep gains less than this share", ge=0)

    members: int | None = parameter(None, "Networks in the bag; unset, the ratio of the classes", symbol="m", ge=1)
    hidden: int = parameter(200, "Units in a hidden layer", ge=1)
    hidden_layers: int = parameter(1, "Hidden layers of each network", ge=1)
    standardise: bool = parameter(False, "Standardise the codes or thresholds before the networks")
    lr: float = parameter(1e-4, "Adam's learning rate", gt=0)
    l2: float = parameter(1e-4, "L2 penalty on the weights, as scikit-learn's alpha", ge=0)
    batch_size: int = parameter(200, "Largest batch of each network", ge=2)
    passes: int = parameter(10, "Passes over a network's rows in one epoch", ge=1)

    kernel_width: float = parameter(0.9, "Width of the RVM's Gaussian kernel", symbol="w", gt=0)

    @property
    def layers(self) -> int:
        fixed = VARIANTS[self.variant].layers
        return self.depth if fixed is None else fixed

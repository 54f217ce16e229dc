"""DMM-AAE's parameters. Of the defaults, `w1` and `gamma` are the paper's; its other settings are not known."""

from typing import Literal

from pydantic import PositiveInt

from orchestrator.trial import Parameters, parameter

from .variants import VARIANTS


class DMMAAE(Parameters):
    variant: Literal[*VARIANTS] = parameter("dmm_aae", "The method, an ablation or a baseline")  # type: ignore[valid-type]

    m: int = parameter(256, "Features that the forest keeps of each modality", symbol="m1, m2", ge=1)
    m2: int | None = parameter(None, "Features kept of the second modality; unset, m", symbol="m2", ge=1)
    importance: Literal["impurity", "permutation"] = parameter("impurity", "How the forest ranks features")
    trees: int = parameter(200, "Trees in a forest", ge=1)

    dims: tuple[PositiveInt, PositiveInt] = parameter((50, 70), "Lengths of the common and the specific code")
    width: int = parameter(256, "The widest hidden layer; the others are a half and a quarter of it", ge=4)
    w1: float = parameter(0.5, "The first modality's share of the common code", symbol="w1", ge=0, le=1)
    lambda_reg: float = parameter(1.0, "Weight of the regression loss", symbol="λ1", ge=0)
    lambda_dis: float = parameter(0.1, "Weight of the ratio loss", symbol="λ2", ge=0)
    lambda_adv: float = parameter(0.1, "Weight of the adversarial loss", symbol="λ3", ge=0)
    distance: Literal["mse", "l2"] = parameter("mse", "Mean squared error, or the Euclidean norm", symbol="d")
    non_saturating: bool = parameter(False, "The encoders minimise -ln D(z) in place of ln(1 - D(z))")
    lr: float = parameter(1e-3, "Adam's learning rate", gt=0)
    weight_decay: float = parameter(1e-4, "Adam's weight decay", ge=0)
    batch_size: int = parameter(64, "The largest batch", ge=2)

    gamma: float = parameter(0.02, "How fast imputation leaves the other modality's specific code", symbol="γ", ge=0)
    t0: int = parameter(0, "The first round of imputation", symbol="t0", ge=0)
    t_max: int = parameter(100, "The last round of imputation when predicting", symbol="t_max", ge=0)

    components: int = parameter(10, "Components of partial least squares, if the data has that many", ge=1)
    rf_features: float = parameter(1 / 3, "Share of the features that a baseline forest tries at a split", gt=0, le=1)
    svr_c: float = parameter(1.0, "Cost of an error in SVR and MKL", symbol="C", gt=0)
    svr_epsilon: float = parameter(0.1, "Errors that SVR and MKL ignore, in the target's standard deviations", ge=0)
    kernel_scale: float = parameter(1.0, "Their kernel is exp(-kernel_scale * mean squared difference)", gt=0)
    sparsity: float = parameter(0.03, "Weight of iMSF's l2,1 penalty", ge=0)
    neighbours: int = parameter(5, "Neighbours in kNN imputation", ge=1)
    rank: int = parameter(10, "Rank in SVD imputation", ge=1)
    inner_folds: int = parameter(5, "Folds of the training part, for fusion weights and MKL's β", ge=2)

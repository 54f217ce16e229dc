"""An epoch that does no work, the same for every contestant."""

import math
from typing import Any

import torch  # noqa: F401  Real trainables import it, and so pay for it in each new process.


def epoch_metrics(params: dict[str, Any], epoch: int) -> dict[str, float]:
    loss = abs(math.log10(params["lr"]) + 3) + params["dropout"] + 1 / params["width"] + 1 / (epoch + 1)
    return {"auc": 1 / (1 + loss), "loss": loss}

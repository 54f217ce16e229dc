"""The one rule by which an epoch stands for a training."""

import math
from collections.abc import Sequence

from orchestrator.record.events import Metrics, Mode


def selected_epoch(curve: Sequence[Metrics], metric: str, mode: Mode) -> int | None:
    """The first epoch with the best finite score."""
    scored = [epoch for epoch, metrics in enumerate(curve) if math.isfinite(metrics.get(metric, math.nan))]
    return (max if mode == "max" else min)(scored, key=lambda epoch: curve[epoch][metric], default=None)

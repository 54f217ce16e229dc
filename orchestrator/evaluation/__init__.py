"""Metrics and their intervals."""

from orchestrator.evaluation.decisions import Decided, Prediction, ensemble, youden
from orchestrator.evaluation.intervals import summarise
from orchestrator.evaluation.metrics import METRICS, Metric, score

__all__ = ["METRICS", "Decided", "Metric", "Prediction", "ensemble", "score", "summarise", "youden"]

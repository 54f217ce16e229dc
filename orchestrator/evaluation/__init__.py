"""Metrics and their intervals."""

from orchestrator.evaluation.intervals import summarise
from orchestrator.evaluation.metrics import METRICS, Metric, score

__all__ = ["METRICS", "Metric", "score", "summarise"]

"""What a trainable sees."""

from orchestrator.record.events import Job
from orchestrator.trial.context import Context
from orchestrator.trial.method import Method, Parameters, Params, Preset, parameter
from orchestrator.trial.run import Run
from orchestrator.trial.stages import stage_epochs
from orchestrator.trial.worker import run_job

__all__ = ["Context", "Job", "Method", "Parameters", "Params", "Preset", "Run", "parameter", "run_job", "stage_epochs"]

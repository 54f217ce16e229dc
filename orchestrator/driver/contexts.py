"""From a sweep's definition to what its jobs are given."""

from pathlib import Path

from orchestrator.data import Cohort
from orchestrator.record.events import Definition
from orchestrator.trial import Context


def context_for(definition: Definition, cohort: Cohort | None, folder: Path, cache: Path, device: str) -> Context:
    return Context(
        folder=folder,
        cache=cache,
        metric=definition.metric,
        mode=definition.mode,
        epochs=definition.epochs,
        seed=definition.seed,
        folds=definition.folds,
        data=cohort.development if cohort else None,
        device=device,
    )

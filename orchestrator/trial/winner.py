"""The winner's last job: score the test part and export the model, both at each training's selected epoch."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

import numpy as np

from orchestrator.evaluation import Decided, Prediction, ensemble, summarise
from orchestrator.files import replacing
from orchestrator.record.events import Job, JobEnded
from orchestrator.trial.checkpoints import Checkpoint, load_checkpoint
from orchestrator.trial.context import Context
from orchestrator.trial.export import export
from orchestrator.trial.method import Method, Params
from orchestrator.trial.seeding import derive_seed, seeded

if TYPE_CHECKING:
    from orchestrator.data import Sealed


def finish_winner(method: Method, context: Context, job: Job, params: Params, sealed: Sealed | None) -> JobEnded:
    began = time.monotonic()
    found = {
        (replicate, fold): load_checkpoint(context.checkpoint_folder(job.trial, params, replicate, fold))
        for replicate in job.members
        for fold in range(context.folds)
    }
    trainings = {key: saved for key, saved in found.items() if saved and saved.ended and not saved.progress}
    if missing := [key for key in found if key not in trainings]:
        return JobEnded(job=job.id, attempt=job.attempt, outcome="complete", missing=missing)
    params = method.complete(params)
    exported = export(method.name, params, trainings, context)
    test = _score(method, context, job, params, trainings, sealed) if sealed else None
    seconds = time.monotonic() - began
    return JobEnded(job=job.id, attempt=job.attempt, outcome="complete", test=test, exported=exported, seconds=seconds)


def _score(
    method: Method,
    context: Context,
    job: Job,
    params: Params,
    trainings: dict[tuple[int, int], Checkpoint],
    sealed: Sealed,
) -> dict[str, Any]:
    assert context.data and method.predict
    by_seed: list[list[Prediction]] = [[] for _ in job.members]
    for fold in range(context.folds):
        part = sealed.part(context.data, fold, context.folds)
        for folds, replicate in zip(by_seed, job.members, strict=True):
            with seeded(derive_seed("prediction", context.seed, replicate), context.device):
                folds.append(method.predict(params, trainings[replicate, fold].selected, part.inputs, context.device))
    with replacing(context.folder / "test_predictions.npz") as file:
        np.savez(file, replicate=job.members, row=part.row, target=part.target, **_arrays(by_seed))
    ensembles = [ensemble(folds) for folds in by_seed]
    return summarise(part.target, ensembles, part.subject, method.test_metrics or None, seed=context.seed)


def _arrays(by_seed: list[list[Any]]) -> dict[str, Any]:
    """Each is indexed by seed, fold and row."""
    if not isinstance(by_seed[0][0], Decided):
        return {"prediction": np.asarray(by_seed)}
    return {
        "prediction": [[each.probabilities for each in folds] for folds in by_seed],
        "decision": [[each.classes for each in folds] for folds in by_seed],
    }

from itertools import count

import pytest

from orchestrator.trial import Context, Job, Method, run_job


@pytest.fixture
def work(tmp_path):
    """Run one job. Returns how it ended, and the curve as the record would have it."""
    ids, curves = count(), {}

    def worked(train, params=None, *, epochs=6, seed=0, **job):
        context = Context(
            folder=tmp_path, cache=tmp_path / "cache", metric="score", mode="max", epochs=epochs, seed=seed
        )
        job = Job(**{"id": next(ids), "trial": 0} | job)
        curve = curves.setdefault((job.trial, job.replicate), [])

        def emit(event):
            curve[event.first : event.first + len(event.metrics)] = event.metrics

        return run_job(Method(name="n", train=train), context, job, params or {}, emit), list(curve)

    return worked

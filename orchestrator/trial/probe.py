"""Find out whether a resumed training equals an unbroken one."""

import shutil

from orchestrator.record.events import Job, JobEnded
from orchestrator.trial.attempt import train
from orchestrator.trial.context import Context
from orchestrator.trial.leftovers import Summary, distance, summary
from orchestrator.trial.method import Method, Params

_NOISE_FACTOR = 10  # one pair of unbroken runs gives only a rough measure of the noise


def probe(method: Method, context: Context, job: Job, params: Params) -> JobEnded:
    """Train to `job.stop` in one go and with a pause, and compare metrics and state.

    If they differ, a second unbroken training tells lost state from run-to-run noise, such as a GPU's or a clock's.
    """
    folder = context.folder / "checkpoints" / "probe"
    parts: list[JobEnded] = []

    def observe(*stops: int | None) -> dict[str, Summary]:
        for index, stop in enumerate(stops):
            piece = job.model_copy(update={"stop": stop, "resume": index > 0})
            training, ended = train(method, context, piece, params, folder, lambda _: None)
            parts.append(ended)
            state = training.summaries()
            training.release()
        curve = training.checkpoint.curve
        names = {name for epoch in curve for name in epoch}
        return state | {name: summary([epoch.get(name) for epoch in curve]) for name in names}

    def differing(one: dict[str, Summary], other: dict[str, Summary]) -> dict[str, float]:
        return {name: gap for name in one if name in other and (gap := distance(one[name], other[name]))}

    unbroken = observe(job.stop)
    gaps = differing(unbroken, observe(1, job.stop))
    reason = parts[-1].unresumable
    if parts[-1].failure and not parts[0].failure:
        reason = f"it fails when resumed ({parts[-1].failure.kind})"
    if gaps and not reason:
        noise = differing(unbroken, observe(job.stop))
        if names := sorted(name for name, gap in gaps.items() if gap > _NOISE_FACTOR * noise.get(name, 0)):
            reason = f"a resumed training differs from an unbroken one in {', '.join(names)}"
    shutil.rmtree(folder, ignore_errors=True)

    if blocked := next((part for part in parts if part.outcome in ("aborted", "rejected")), None):
        return blocked
    return JobEnded(
        job=job.id,
        attempt=job.attempt,
        # A configuration that fails by itself says nothing about resuming, so another one will be probed.
        outcome=parts[0].outcome if parts[0].outcome in ("failed", "diverged") else "complete",
        failure=parts[0].failure,
        trained=sum(part.trained for part in parts),
        seconds=sum(part.seconds for part in parts),
        stages=[use for part in parts for use in part.stages],
        unresumable=reason,
    )

"""Run jobs one after another in this process, where a debugger can reach them."""

from orchestrator.engine.protocol import Order, Source
from orchestrator.trial import Context, Method, run_job


def run_locally(first: Order, source: Source, method: Method, context: Context) -> None:
    order: Order | None = first
    while order:
        source.record(run_job(method, context, order.job, order.params, source.record, order.sealed))
        order = source.next_order()

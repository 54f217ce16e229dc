from workload import epoch_metrics

from orchestrator import Run


def train(params: dict, run: Run) -> None:
    for epoch in run.epochs():
        run.report(**epoch_metrics(params, epoch))

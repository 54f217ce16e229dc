"""Ray's Tuner, OptunaSearch and MLflowLoggerCallback, with actors reused and console output off."""

import sys
from pathlib import Path

import ray
from ray import tune
from ray.air.integrations.mlflow import MLflowLoggerCallback
from ray.tune.search.optuna import OptunaSearch
from workload import epoch_metrics

trials, epochs, uri = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]


def train(params: dict) -> None:
    for epoch in range(epochs):
        tune.report(epoch_metrics(params, epoch))


ray.init(address="local", include_dashboard=False)
tune.Tuner(
    train,
    param_space={
        "lr": tune.loguniform(1e-5, 1e-1),
        "dropout": tune.uniform(0, 0.5),
        "width": tune.choice([32, 64, 128]),
    },
    tune_config=tune.TuneConfig(
        metric="auc",
        mode="max",
        search_alg=OptunaSearch(seed=0),
        num_samples=trials,
        reuse_actors=True,
        max_concurrent_trials=int(ray.cluster_resources()["CPU"]),
    ),
    run_config=tune.RunConfig(
        storage_path=str(Path.cwd() / "tune"),
        callbacks=[MLflowLoggerCallback(tracking_uri=uri, experiment_name="benchmark")],
        verbose=0,
    ),
).fit()

"""A serial Optuna loop, with its study in memory, that logs to MLflow once an epoch."""

import sys

import mlflow
import optuna
from workload import epoch_metrics

trials, epochs, uri = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]


def objective(trial: optuna.Trial) -> float:
    trial.suggest_float("lr", 1e-5, 1e-1, log=True)
    trial.suggest_float("dropout", 0, 0.5)
    trial.suggest_categorical("width", [32, 64, 128])
    with mlflow.start_run(nested=True):
        mlflow.log_params(trial.params)
        for epoch in range(epochs):
            metrics = epoch_metrics(trial.params, epoch)
            mlflow.log_metrics(metrics, step=epoch)
    return metrics["auc"]


optuna.logging.set_verbosity(optuna.logging.WARNING)
mlflow.set_tracking_uri(uri)
mlflow.set_experiment("benchmark")
with mlflow.start_run():
    optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0)).optimize(objective, trials)

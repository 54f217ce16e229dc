"""Hyperparameter sweeps on Ray Tune, Optuna and MLflow."""

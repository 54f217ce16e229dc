"""The MLflow mirror. Only the mirror's own process imports MLflow."""

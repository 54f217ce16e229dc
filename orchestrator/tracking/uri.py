"""Where runs are tracked."""

import os
import re
from pathlib import Path

from orchestrator.credentials import redact
from orchestrator.errors import InputError
from orchestrator.home import sweeps_home

_SQLITE = "sqlite:///"


def resolve_uri(given: str | None) -> str | None:
    """An absolute URI, or None for no tracking."""
    uri = given or os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}{sweeps_home() / 'mlflow.db'}"
    if uri.lower() == "none":
        return None
    if uri.startswith("file:") or not re.match(r"[\w+-]+://|databricks$|arn:", uri):
        raise InputError(
            f"The tracking URI {redact(uri)!r} is a path, and MLflow no longer stores runs in plain files. "
            "Give sqlite:///path/to/mlflow.db, a server's http:// address, or none."
        )
    return f"{_SQLITE}{file.expanduser().absolute()}" if (file := sqlite_file(uri)) else uri


def sqlite_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(_SQLITE)) if uri.startswith(_SQLITE) else None


def is_server(uri: str) -> bool:
    return uri.startswith(("http", "databricks", "arn:"))


def mlflow_environment() -> dict[str, str]:
    """For a process that uses MLflow. A dead server then costs seconds, where the default is minutes."""
    patience = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}
    return patience | dict(os.environ) | {"MLFLOW_DISABLE_TELEMETRY": "true"}

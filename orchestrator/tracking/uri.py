"""Where runs are tracked."""

import os
import re
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.home import sweeps_home

_SQLITE = "sqlite:///"
_PASSWORD = re.compile(r"(?<=://)[^/\s]*@|(?<=://)[^/\s:]*:\S*@")
_SECRET_QUERY = re.compile(r"(?i)([?&][\w-]*(?:password|passwd|pwd|token|secret|key|sig\w*)=)[^&\s'\"]*")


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


def redact(text: str) -> str:
    """The text without the credentials of any URI in it."""
    return _SECRET_QUERY.sub(r"\1***", _PASSWORD.sub("***@", text))


def mlflow_environment() -> dict[str, str]:
    """For a process that uses MLflow. A dead server then costs seconds, where the default is minutes."""
    patience = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}
    return patience | dict(os.environ) | {"MLFLOW_DISABLE_TELEMETRY": "true"}

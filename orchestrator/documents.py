"""Read the YAML files that people write, and word what is wrong with them."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from orchestrator.errors import InputError, nearest


def read_yaml(path: Path) -> Any:
    try:
        return parse_yaml(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


def parse_yaml(text: bytes | str, where: str) -> Any:
    """As YAML 1.2, in which `1e-5` is a number and `no` is text."""
    try:
        return YAML(typ="safe", pure=True).load(text)
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{where}{line}: not valid YAML: {error.problem}.") from None
    except YAMLError as error:
        raise InputError(f"{where}: not YAML text ({str(error).splitlines()[0]}). Save it as UTF-8.") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{where}: not valid YAML: {error}.") from None


def explain(error: ValidationError, model: type[BaseModel], where: str) -> InputError:
    """One message for the most telling problem: a misspelt key comes before the key that it leaves missing."""
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = ".".join(str(step) for step in problem["loc"])
    if problem["type"] == "extra_forbidden":
        hint = f" {nearest(key, model.model_fields)}" if len(problem["loc"]) == 1 else ""
        return InputError(f"{where}: unknown key {key!r}.{hint}")
    if problem["type"] == "missing":
        return InputError(f"{where}: {key!r} is missing. Add it.")
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return InputError(f"{where}: {key} is {problem['input']!r}: {reason}." if key else f"{where}: {reason}.")

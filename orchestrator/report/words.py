"""Short text for parameters, scores and times."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from orchestrator.record.state import State
from orchestrator.space import parse_space

_MOST_IN_LABEL = 6
_LONGEST_VALUE = 24
_searched: dict[str, list[str]] = {}


def searched_names(state: State) -> list[str]:
    """The parameters that tell one trial from another."""
    if state.id not in _searched:
        _searched[state.id] = parse_space(state.definition.space, "the record", checked=False).searched
    return _searched[state.id]


def short(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    text = value if isinstance(value, str) and value.isprintable() else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "..."


def label(params: Mapping[str, Any], names: Iterable[str]) -> str:
    shown = [f"{name}={short(params[name])}" for name in names if name in params]
    return " ".join(shown[:_MOST_IN_LABEL]) + (" ..." if len(shown) > _MOST_IN_LABEL else "")


def score(mean: float | None, sd: float | None = None) -> str:
    if mean is None or mean != mean:
        return "undefined"
    return f"{mean:.4g}" + ("" if sd is None else f" ± {sd:.2g}")


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}h {minutes % 60:02}m" if minutes >= 60 else f"{minutes}m {rest:02}s"


def counted(number: float, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")

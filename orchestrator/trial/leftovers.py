"""Find state that a trainable has but did not give to `run.epochs`.

A scheduler that first acts at epoch 30, an early-stopping counter, or momentum that only some configurations use,
escapes any short probe. So each checkpoint summarises the loop's other objects that have a `state_dict`, and the
numbers that it carries from one epoch to the next. A resumed job checks that it has them back.
"""

import dis
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from types import CodeType, FrameType
from typing import Any

import numpy as np

Summary = tuple[float, ...]


def is_stateful(value: Any) -> bool:
    kind = type(value)
    return callable(getattr(kind, "state_dict", None)) and callable(getattr(kind, "load_state_dict", None))


class Leftovers:
    """Made when the loop is about to begin."""

    def __init__(self, frame: FrameType, given: Sequence[Any]) -> None:
        self._frame, self._given = frame, given
        variables = frame.f_locals
        carried = _read_before_written(frame.f_code, frame.f_lasti)
        self._numbers = {name: variables[name] for name in carried if type(variables.get(name)) in (int, float)}

    def at_pause(self) -> dict[str, Summary]:
        """Numbers that the loop has not changed are left out: they may differ from job to job, as a start time does."""
        constant = {name: summary(value) for name, value in self._numbers.items()}
        return {name: now for name, now in self._summaries().items() if constant.get(name) != now}

    def lost_since(self, pause: Mapping[str, Summary]) -> list[str]:
        return sorted(name for name, now in self._summaries().items() if name in pause and distance(now, pause[name]))

    def _summaries(self) -> dict[str, Summary]:
        return {
            name: summary(value.state_dict() if is_stateful(value) else value)
            for name, value in dict(self._frame.f_locals).items()
            if name in self._numbers or (is_stateful(value) and not any(value is each for each in self._given))
        }


@cache
def _read_before_written(code: CodeType, offset: int) -> list[str]:
    """The variables whose first use after this point needs their earlier value."""
    first: dict[str, str] = {}
    for step in dis.get_instructions(code):
        if step.offset > offset and ("_FAST" in step.opname or "_DEREF" in step.opname):
            for name in step.argval if isinstance(step.argval, tuple) else [step.argval]:
                first.setdefault(name, step.opname)
    return [name for name, use in first.items() if use.startswith("LOAD")]


def summary(state: Any) -> Summary:
    """Every number in a state, with two for each array."""
    return tuple(np.nan_to_num(list(_numbers(state)), posinf=1e300, neginf=-1e300).tolist())


def distance(one: Summary, other: Summary) -> float:
    """Relative, and 0 within the rounding that a different thread count brings to a sum."""
    if len(one) != len(other):
        return float("inf")
    if np.allclose(one, other, rtol=1e-9, atol=0):
        return 0.0
    return float(np.linalg.norm(np.subtract(one, other) / (np.abs(one) + np.abs(other) + 1e-30)))


def _numbers(state: Any) -> Iterator[float]:
    torch = sys.modules.get("torch")
    if isinstance(state, Mapping):
        for value in state.values():
            yield from _numbers(value)
    elif isinstance(state, list | tuple):
        for value in state:
            yield from _numbers(value)
    elif isinstance(state, int | float | np.number):
        yield float(state)
    elif torch and isinstance(state, torch.Tensor) and not torch.nn.parameter.is_lazy(state):
        values = state.detach().double()
        yield from (float(values.clamp(min=0).sum()), float(values.square().sum()))
    elif isinstance(state, np.ndarray) and state.dtype.kind in "biuf":
        values = state.astype(float)
        yield from (float(values.clip(min=0).sum()), float(np.square(values).sum()))

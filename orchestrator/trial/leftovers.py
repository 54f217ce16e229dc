"""Find state that a trainable has but did not give to `run.epochs`.

A scheduler that first acts at epoch 30, or momentum that only some configurations use, escapes any short probe.
So each checkpoint summarises the loop's other stateful variables, and a resumed job checks that it has them back.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from types import FrameType
from typing import Any

import numpy as np

Summary = tuple[float, ...]


def is_stateful(value: Any) -> bool:
    kind = type(value)
    return callable(getattr(kind, "state_dict", None)) and callable(getattr(kind, "load_state_dict", None))


def leftovers(frame: FrameType, given: Sequence[Any]) -> dict[str, Summary]:
    return {
        name: summary(value.state_dict())
        for name, value in dict(frame.f_locals).items()
        if is_stateful(value) and not any(value is each for each in given)
    }


def summary(state: Any) -> Summary:
    """Every number in a state, with two for each array."""
    return tuple(np.nan_to_num(list(_numbers(state))).tolist())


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

"""The kinds of entry in a space. A coordinate is the sampler's number for a value: itself, or its place in a list."""

import builtins
import json
import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, Self, TypeGuard

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StrictBool, field_validator, model_validator


def canonical(value: Any) -> str:
    """Equal for 1 and 1.0, and different for 1 and true."""
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value, sort_keys=True)


def is_among(value: Any, values: Iterable[Any]) -> bool:
    return canonical(value) in map(canonical, values)


def is_number(value: Any) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    when: dict[str, list[JsonValue]] = {}

    @field_validator("when", mode="before")
    @classmethod
    def _one_value_is_a_list(cls, when: Any) -> Any:
        if not isinstance(when, Mapping):
            return when
        return {name: values if isinstance(values, list) else [values] for name, values in when.items()}

    def is_active(self, params: Mapping[str, Any]) -> bool:
        return all(name in params and is_among(params[name], values) for name, values in self.when.items())


class Choice(_Entry):
    """A list of values. A fixed parameter is a choice of one."""

    values: list[JsonValue] = Field(min_length=1)
    default: JsonValue = None

    @field_validator("values")
    @classmethod
    def _distinct(cls, values: list[JsonValue]) -> list[JsonValue]:
        return list({canonical(value): value for value in values}.values())

    @model_validator(mode="after")
    def _default_is_offered(self) -> Self:
        if "default" in self.model_fields_set and not is_among(self.default, self.values):
            raise ValueError(f"the default {self.default!r} must be one of the values")
        return self

    @property
    def size(self) -> float:
        return len(self.values)

    @property
    def first_guess(self) -> int | None:
        return self.nearest(self.default) if "default" in self.model_fields_set else None

    def nearest(self, value: Any) -> int | None:
        """The coordinate of the value, or of the closest number to it."""
        if is_among(value, self.values):
            return [canonical(each) for each in self.values].index(canonical(value))
        numbers = {index: each for index, each in enumerate(self.values) if is_number(each)}
        return min(numbers, key=lambda index: abs(numbers[index] - value), default=None) if is_number(value) else None

    def value(self, coordinate: float) -> Any:
        return self.values[int(coordinate)]

    def coordinate(self, index: int) -> float:
        return index


class Range(_Entry):
    low: float
    high: float
    log: StrictBool = False
    int: StrictBool = False
    step: float | None = Field(None, gt=0)
    default: float | None = None

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        if not math.isfinite(self.high - self.low):
            raise ValueError("low and high are too far apart")
        if self.log and self.low <= 0:
            raise ValueError("a log range needs low above 0")
        if self.log and self.step:
            raise ValueError("give log or step, not both")
        if self.int and any(each % 1 for each in (self.low, self.high, self.step or 1, self.default or 0)):
            raise ValueError("with int, give whole numbers")
        if self.default is not None and not self.low <= self.default <= self.high:
            raise ValueError(f"the default {self.default:g} must lie between low and high")
        if self.step and any(self._steps_to(each) % 1 for each in (self.high, self.default) if each is not None):
            raise ValueError("high and the default must be a whole number of steps from low")
        return self

    @property
    def size(self) -> float:
        return builtins.int(self._steps_to(self.high)) + 1 if self.int or self.step else math.inf

    @property
    def first_guess(self) -> float | None:
        return None if self.default is None else self.value(self.default)

    def nearest(self, value: Any) -> float | None:
        return self.value(min(max(value, self.low), self.high)) if is_number(value) else None

    def value(self, coordinate: float) -> Any:
        if self.step:  # in decimal, so that three steps of 0.1 give 0.3
            coordinate = self.coordinate(round(self._steps_to(coordinate)))
        return round(coordinate) if self.int else float(coordinate)

    def coordinate(self, index: builtins.int) -> float:
        value = Decimal(repr(self.low)) + index * Decimal(repr(self.step or 1))
        return builtins.int(value) if self.int else float(value)

    def _steps_to(self, value: float) -> Decimal:
        return (Decimal(repr(float(value))) - Decimal(repr(self.low))) / Decimal(repr(self.step or 1))


class Tied(_Entry):
    same_as: str


Dimension = Choice | Range | Tied

"""Optuna's parameters as the columns that a kernel measures distance in."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

Point = Mapping[str, Any]


@dataclass(frozen=True)
class Conditions:
    """`active` names the parameters in use, given the values of those that are `deciding`."""

    deciding: Sequence[str]
    active: Callable[[Point], Collection[str]]


class Encoding:
    """A row has one number a parameter, from 0 to 1, and NaN where the parameter is not in use."""

    def __init__(self, space: Mapping[str, BaseDistribution], conditions: Conditions | None = None) -> None:
        self.names = list(space)
        self._axes = [_Axis(each) for each in space.values()]
        self.unordered = np.array([axis.choices is not None for axis in self._axes])
        self._conditions = conditions
        self._inactive: dict[bytes, np.ndarray] = {}

    def rows(self, points: Sequence[Point]) -> np.ndarray:
        columns = [
            axis.unit([point.get(name) for point in points]) for name, axis in zip(self.names, self._axes, strict=True)
        ]
        return np.stack(columns, axis=1)

    def point(self, row: np.ndarray) -> dict[str, Any]:
        named = zip(self.names, self._axes, row, strict=True)
        return {name: axis.value(unit) for name, axis, unit in named if not np.isnan(unit)}

    def legal(self, rows: np.ndarray) -> np.ndarray:
        """Full rows, moved to the nearest values that exist and emptied of parameters that are not in use."""
        rows = np.stack([axis.snap(column) for axis, column in zip(self._axes, rows.clip(0, 1).T, strict=True)], axis=1)
        if self._conditions:
            deciding = np.isin(self.names, self._conditions.deciding)
            for row, decided in zip(rows, rows[:, deciding], strict=True):
                if (key := decided.tobytes()) not in self._inactive:
                    self._inactive[key] = ~np.isin(self.names, list(self._conditions.active(self.point(row))))
                row[self._inactive[key]] = np.nan
        return rows

    def features(self, rows: np.ndarray) -> np.ndarray:
        """Any two choices are 1 apart. A parameter that is not in use sits in the middle."""
        return np.hstack([axis.features(column) for axis, column in zip(self._axes, rows.T, strict=True)])


class _Axis:
    def __init__(self, distribution: BaseDistribution) -> None:
        self.choices = list(distribution.choices) if isinstance(distribution, CategoricalDistribution) else None
        self._range = IntDistribution(0, len(self.choices) - 1) if self.choices else distribution
        assert isinstance(self._range, IntDistribution | FloatDistribution)
        self._low, self._high, self._step, log = self._range.low, self._range.high, self._range.step, self._range.log
        self._warp: Callable[..., Any] = np.log if log else np.asarray
        self._unwarp: Callable[..., Any] = np.exp if log else np.asarray
        margin = (self._step or 0) / 2  # so that the end values get their share
        self._start = self._warp(self._low - margin)
        self._width = self._warp(self._high + margin) - self._start or 1.0

    def unit(self, values: Sequence[Any]) -> np.ndarray:
        if self.choices:
            values = [self.choices.index(each) if each in self.choices else None for each in values]
        return self._to_unit(np.array(values, float))

    def value(self, unit: float) -> Any:
        number = self._from_unit(np.asarray(unit)).item()
        if isinstance(self._range, IntDistribution):
            return self.choices[round(number)] if self.choices else round(number)
        return number

    def snap(self, units: np.ndarray) -> np.ndarray:
        return self._to_unit(self._from_unit(units)) if self._step else units

    def features(self, units: np.ndarray) -> np.ndarray:
        if not self.choices:
            return np.nan_to_num(units, nan=0.5)[:, None]
        chosen = self._from_unit(units)[:, None] == np.arange(len(self.choices))
        if len(self.choices) == 2:
            return np.where(np.isnan(units), 0.5, chosen[:, 1])[:, None]
        return chosen / 2**0.5

    def _to_unit(self, numbers: np.ndarray) -> np.ndarray:
        return (self._warp(numbers) - self._start) / self._width

    def _from_unit(self, units: np.ndarray) -> np.ndarray:
        numbers = self._unwarp(self._start + units * self._width)
        if self._step:
            numbers = self._low + np.round((numbers - self._low) / self._step) * self._step
        return np.clip(numbers, self._low, self._high)

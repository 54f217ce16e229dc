"""Targets from pairs of visits: what became of an eye a fixed time after its photograph."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from orchestrator.data import Labelled, numbers, texts
from orchestrator.errors import InputError, nearest

LABELS = ("not advanced", "progresses", "advanced")
ROUNDING = 1e-6  # times such as 0.1 + 0.2 must still meet a tolerance of zero


class Pairing(BaseModel):
    """The data file's `options`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    eye: str | None = None
    time: str
    severity: str
    threshold: float = 9.0
    gap: float = Field(gt=0)
    tolerance: float = Field(0.0, ge=0)


def later_visits(times: np.ndarray, gap: float, tolerance: float) -> np.ndarray:
    """For each of one eye's visits, the position of the visit nearest to `gap` after it, or -1 if none is near."""
    misses = np.abs(times[None, :] - times[:, None] - gap)
    return np.where(misses.min(1) <= tolerance + ROUNDING, misses.argmin(1), -1)


def label_by_pairing(table: pd.DataFrame, subject: str, options: Mapping[str, Any]) -> Labelled | None:
    """Label each visit that has a partner. Without options, the table's own target stands."""
    if not options:
        return None
    pairing = _read_options(options)
    times, severities = numbers(table, pairing.time), numbers(table, pairing.severity)
    eyes = pd.DataFrame({column: texts(table, column) for column in (subject, pairing.eye) if column})
    usable = np.flatnonzero(np.isfinite(times) & np.isfinite(severities) & (eyes != "").all(axis=1).to_numpy())

    partner = np.full(len(table), -1)
    for positions in eyes.iloc[usable].groupby(list(eyes.columns)).indices.values():
        visits = usable[positions]
        _refuse_conflicts(table.index[visits], times[visits], severities[visits], pairing)
        later = later_visits(times[visits], pairing.gap, pairing.tolerance)
        partner[visits] = np.where(later >= 0, visits[later], -1)

    advanced = severities >= pairing.threshold
    recovers = advanced & ~advanced[partner]
    rows = np.flatnonzero((partner >= 0) & ~recovers)
    wanted = f"{pairing.gap:g} ± {pairing.tolerance:g} later in {pairing.time!r}"
    if not len(rows):
        raise InputError(f"options: no visit has a usable one {wanted}. Change `gap`, or raise `tolerance`.")
    target = advanced[rows].astype(np.int64) + advanced[partner[rows]]
    return Labelled(rows, target, LABELS, f"no graded visit {wanted}, or advanced at first but not then")


def _read_options(options: Mapping[str, Any]) -> Pairing:
    for key in options:
        if key not in Pairing.model_fields:
            raise InputError(f"options: AdvML has no option {key!r}. {nearest(key, Pairing.model_fields)}")
    try:
        pairing = Pairing(**options)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if problem["type"] == "missing":
            raise InputError(
                f"options: pairing visits needs `time`, `severity` and `gap`, and `{key}` is missing. "
                "Add it to the data file's options, or set none of them to use the table's own target."
            ) from None
        raise InputError(f"options.{key}: {options[key]!r} will not do. {problem['msg']}.") from None
    if pairing.tolerance + ROUNDING >= pairing.gap:
        raise InputError(
            f"options.tolerance: {pairing.tolerance:g} would pair a visit with itself. "
            f"Keep it below the gap, {pairing.gap:g}."
        )
    return pairing


def _refuse_conflicts(rows: pd.Index, times: np.ndarray, severities: np.ndarray, pairing: Pairing) -> None:
    conflicts = np.argwhere((times[:, None] == times) & (severities[:, None] != severities))
    if len(conflicts):
        first, second = rows[conflicts[0]]
        cure = "Correct or remove one." if pairing.eye else "If they are two eyes, name that column in `options.eye`."
        raise InputError(f"Rows {first} and {second} give one visit two values of {pairing.severity!r}. {cure}")

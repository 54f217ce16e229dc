"""What a method declares about itself."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from orchestrator.data.needs import Input, Labelled

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from orchestrator.data import Part
    from orchestrator.trial.run import Run

Params = dict[str, Any]


class Parameters(BaseModel):
    """Subclass this with one `parameter` a field. Spaces and `--set` are checked against it before any training."""

    model_config = ConfigDict(frozen=True, extra="forbid")


def parameter(default: Any, description: str, *, symbol: str = "", **limits: Any) -> Any:
    """A field of `Parameters`. `symbol` is the paper's name for it; `limits` are pydantic's, such as `gt=0`."""
    return Field(default, description=description, title=symbol or None, **limits)


@dataclass(frozen=True, kw_only=True)
class Preset:
    """A named space, with the options that it runs under unless the user gives others."""

    file: Path
    epochs: int | Callable[[Params], int] | None = None  # a function is given the fixed parameters
    trials: int | None = None
    seeds: int | None = None
    confirm: int | None = None
    prune: bool | None = None
    sampler: Literal["auto", "tpe", "random", "grid"] | None = None


@dataclass(frozen=True, kw_only=True)
class Method:
    """A trainable, with what is needed to check its parameters, feed it, test it and export it."""

    name: str
    train: Callable[[Params, Run], Any]
    description: str = ""
    metric: str | None = None
    mode: Literal["max", "min"] | None = None
    parameters: type[Parameters] | None = None
    spaces: Mapping[str, Preset] = field(default_factory=dict)
    first_rung: int = 1  # the first epoch whose score says anything
    probe: bool = True  # False where tests already show that a resumed training equals an unbroken one

    inputs: Mapping[str, Input] | None = None
    task: Literal["classification", "regression"] | None = None
    split: Mapping[str, Any] | None = None  # as in a data file; used when the file names none and the data allows it

    # Derives targets from (table, subject column, options). The options are the data file's, overridden by those of
    # `data_parameters` that are set. Such parameters change the task, so they can be fixed but never searched.
    label: Callable[[pd.DataFrame, str, Mapping[str, Any]], Labelled | None] | None = None
    data_parameters: tuple[str, ...] = ()

    # (params, the selected epoch's state, inputs, device) -> class probabilities (rows, classes), or values (rows,).
    predict: Callable[[Params, Mapping[str, Any], Mapping[str, np.ndarray], str], np.ndarray] | None = None
    test_metrics: tuple[str, ...] = ()  # names in `orchestrator.evaluation.METRICS`; by default those of the task

    # Writes a simulated cohort into an empty folder, with a `data.yaml` at its top.
    simulate: Callable[[Path], None] | None = None

    # Runs the model for (params, training part) on the meta device and describes it in a line.
    # Raises InputError where the parameters and the data do not suit each other.
    check: Callable[[Params, Part], str] | None = None

    def complete(self, params: Params) -> Params:
        """The parameters as `train` and `predict` get them: checked, and with every default filled in."""
        return dict(self.parameters(**params)) if self.parameters else params

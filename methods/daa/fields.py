"""From a data file's inputs and options to fields in their own unit and in right-eye orientation."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from orchestrator.errors import InputError, nearest

from .grids import Grid, mirror_order, read_grid

if TYPE_CHECKING:
    from orchestrator.data import Part

OPTIONS = ("grid", "mirror")


def grid_of(part: Part) -> Grid | None:
    option = part.options.get("grid")
    return None if option is None else read_grid(option, len(part.columns["field"]))


def reading(part: Part) -> dict[str, np.ndarray]:
    """What `read_fields` needs to know of the training part. It is kept with the model."""
    for name in part.options:
        if name not in OPTIONS:
            raise InputError(f"daa has no option {name!r}. {nearest(name, OPTIONS)}")
    grid, scaling = grid_of(part), part.scaling["field"]
    state = {"field_centre": scaling["centre"], "field_scale": scaling["scale"]}
    if "mirror" in part.options or "eye" in part.inputs:
        state |= _mirroring(part, grid)
    return state


def read_fields(state: Mapping[str, np.ndarray], inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """Columns arrive standardised, which would make a decibel count for more at some points than at others."""
    fields = np.asarray(inputs["field"], np.float64) * state["field_scale"] + state["field_centre"]
    if "mirror_order" in state:
        if "eye" not in inputs or np.isnan(inputs["eye"]).any():
            raise InputError("Some fields have no `eye`, so they cannot be mirrored. Fill it in, or use `where:`.")
        left = np.isclose(inputs["eye"][:, 0], state["left_eye"], atol=1e-4)
        fields[left] = fields[left][:, state["mirror_order"]]
    return fields


def _mirroring(part: Part, grid: Grid | None) -> dict[str, np.ndarray]:
    match part.options.get("mirror"):
        case {"left": int(left) | float(left), **others} if not others and "eye" in part.inputs and grid is not None:
            pass
        case _:
            raise InputError(
                "Mirroring needs an input `eye`, the option `grid`, and the number that marks a left eye, as in "
                "`mirror: {left: 1}`. Give all three, or leave out `eye` and `mirror`."
            )
    eyes, scaling = part.inputs["eye"], part.scaling["eye"]
    marked = (left - scaling["centre"]) / scaling["scale"]
    if eyes.shape[1] != 1 or not np.isclose(eyes, marked, atol=1e-4).any():
        raise InputError(
            f"The input `eye` must be one column, in which some training rows have {left:g}. "
            "Change it, or the number under the option `mirror`."
        )
    return {"mirror_order": mirror_order(grid), "left_eye": marked}

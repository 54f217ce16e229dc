"""A data file's `options`, with the tables that they name read in."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from orchestrator.data.cells import parse_numbers
from orchestrator.data.datafile import resolve
from orchestrator.data.table import Table, read_table
from orchestrator.errors import InputError


def read_options(path: Path, given: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Only a table's numbers are kept, so they and not its path count in the data's digest."""
    own = {name: _with_tables(path, name, value) for name, value in given.items() if name not in overrides}
    return {**own, **overrides}


def _with_tables(path: Path, name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_with_tables(path, name, each) for each in value]
    if not isinstance(value, Mapping):
        return value
    if "table" not in value:
        return {key: _with_tables(path, f"{name}.{key}", each) for key, each in value.items()}
    columns = {key: str(each) for key, each in value.items() if key not in ("table", "sheet")}
    if not columns or not all(isinstance(each, str | int) for each in value.values()):
        raise InputError(
            f"{path}: the option {name!r} has a `table:`, so it needs one file there and one column's name under each "
            "other key, as in {table: coords.csv, x: x_right, y: y_right}."
        )
    sheet = str(value["sheet"]) if "sheet" in value else None
    table = read_table(resolve(path.parent, str(value["table"])), next(iter(columns.values())), sheet)
    return {key: _numbers(table, column) for key, column in columns.items()}


def _numbers(table: Table, column: str) -> list[float]:
    cells = table.cells(table.header.find(column))
    values = parse_numbers(cells, lambda index: table.place(index, column), decimal_comma=table.decimal_comma)
    if (empty := np.isnan(values)).any():
        raise InputError(f"{table.place(int(empty.argmax()), column)}: the cell is empty. Fill it, or remove the row.")
    return values.tolist()

"""Cut the rows of a CSV or TSV file into columns of text."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from orchestrator.errors import InputError

_AT_EACH_END = 250


def cut_rows(
    path: Path, body: bytes, delimiter: str, width: int, above: int
) -> tuple[Callable[[Sequence[int]], pa.Table], np.ndarray]:
    """A function that gives the columns at some positions, and the rows' numbers.

    Ids and targets stand at the ends of a wide table. The columns between are mostly inputs, which a second load
    finds in the cache, so they are cut out only when one is asked for.
    """
    names = [str(index) for index in range(width)]
    at_ends = names if width <= 2 * _AT_EACH_END else names[:_AT_EACH_END] + names[-_AT_EACH_END:]
    ends, uneven = _parse(body, delimiter, names, at_ends)
    for row in uneven:
        if row.text.replace(delimiter, "").strip():
            raise InputError(
                f"{path}, row {above + row.number}: {row.actual_columns} cells, but the header has {width}. "
                f"Give each row one cell for each column, and put quotes round a cell that holds {delimiter!r}."
            )
    numbers = above + np.setdiff1d(np.arange(len(ends) + len(uneven)) + 1, [row.number for row in uneven])
    last = ends.column(names[-1])[-1].as_py() if len(ends) else None
    if last and "\n" in last and not body.rstrip().endswith(b'"'):
        raise InputError(f"{path}, row {numbers[-1]}: a quote is opened and never closed. Close or remove it.")
    whole = cache(lambda: _parse(body, delimiter, names, names)[0])
    ready = set(at_ends)

    def columns(positions: Sequence[int]) -> pa.Table:
        wanted = [names[position] for position in positions]
        return ends.select(wanted) if ready.issuperset(wanted) else whole().select(positions)

    return columns, numbers


def _parse(body: bytes, delimiter: str, names: list[str], wanted: list[str]) -> tuple[pa.Table, list[Any]]:
    """The wanted columns, and the rows that have too many or too few cells."""
    uneven: list[Any] = []

    def set_aside(row: Any) -> str:
        uneven.append(row)
        return "skip"

    columns = pyarrow.csv.read_csv(
        pa.py_buffer(body or b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**30),  # threads lose row numbers
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(
            include_columns=wanted,
            column_types=dict.fromkeys(wanted, pa.string()),
            strings_can_be_null=True,
            null_values=[""],
            check_utf8=False,  # the body was text a moment ago
        ),
    )
    return columns, uneven

"""Inputs that are columns of the table."""

import fnmatch
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from orchestrator.data.cache import Cache, digest, mapped
from orchestrator.data.cells import folded
from orchestrator.data.datafile import DataFile
from orchestrator.data.needs import Kind
from orchestrator.data.readers.source import Files
from orchestrator.data.table import Header, Table
from orchestrator.errors import InputError, nearest


class Columns:
    kind: Kind = "columns"

    def __init__(self, table: Table, patterns: Sequence[str], keys: DataFile, cache: Cache) -> None:
        self._table, self._cache = table, cache
        self._positions = _positions(table.header, patterns, keys)
        self._names = [table.header.names[position] for position in self._positions]
        recipe = digest("survey", table.source, self._positions, table.kept)
        survey = mapped(cache.build(recipe, len(table), self._survey))
        self.present, self._gaps, self._digests = survey[:, 0] > 0, survey[:, 1] > 0, survey[:, 2:]

    def fingerprint(self, rows: np.ndarray) -> str:
        return digest([folded(name) for name in self._names], self._digests[rows])

    def store(self, rows: np.ndarray, like: Path | None) -> Files:
        values = self._cache.build(digest("columns", self._digests[rows]), len(rows), lambda: [self._values[rows]])
        return Files(values, columns=self._cache.keep(np.array(self._names)), gaps=bool(self._gaps[rows].any()))

    def _survey(self) -> Iterator[np.ndarray]:
        """For each row, whether it has any value and any gap, and a digest: all that a second load needs of it."""
        for values in self._values:
            gaps = np.isnan(values)
            yield np.array([[not gaps.all(), gaps.any(), *bytes.fromhex(digest(values))]], np.uint8)

    @cached_property
    def _values(self) -> np.ndarray:
        return self._table.numbers(self._positions)


def _positions(header: Header, patterns: Sequence[str], keys: DataFile) -> list[int]:
    """In the table's order. A pattern passes over the subject, the target and the split, which would leak."""
    reserved = {folded(name) for name in (keys.subject, keys.target, keys.split and keys.split.column) if name}
    positions: set[int] = set()
    for pattern in patterns:
        if keys.target and folded(pattern) == folded(keys.target):
            raise InputError(f"{header.file}: {pattern!r} is both the target and an input. Remove it from `inputs:`.")
        if folded(pattern) in header.positions or not set(pattern) & set("*?["):
            positions.add(header.find(pattern))
            continue
        fits = re.compile(fnmatch.translate(folded(pattern))).match
        matched = [alike for name, alike in header.positions.items() if fits(name) and name not in reserved]
        if not matched:
            raise InputError(f"{header.file}: no column matches {pattern!r}. {nearest(pattern, header.names)}")
        for alike in matched:
            # `find` refuses a repeated name.
            positions.update(alike if len(alike) == 1 else (header.find(header.names[at]) for at in alike))
    return sorted(positions)

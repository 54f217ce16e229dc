"""Inputs that are columns of the table."""

import fnmatch
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from orchestrator.data.cache import Cache, digest
from orchestrator.data.cells import folded
from orchestrator.data.datafile import DataFile
from orchestrator.data.needs import Kind
from orchestrator.data.readers.source import Files
from orchestrator.data.table import Header, Table
from orchestrator.errors import InputError, nearest


class Columns:
    kind: Kind = "columns"

    def __init__(self, table: Table, patterns: Sequence[str], keys: DataFile, cache: Cache) -> None:
        positions = _positions(table.header, patterns, keys)
        self._names = [table.header.names[position] for position in positions]
        self._values = table.numbers(positions)
        self._cache = cache
        self.present = ~np.isnan(self._values).all(axis=1)

    def fingerprint(self, rows: np.ndarray) -> str:
        return digest([folded(name) for name in self._names], self._values[rows])

    def store(self, rows: np.ndarray, like: Path | None) -> Files:
        values = self._values[rows]
        names = self._cache.keep(np.array(self._names))
        return Files(self._cache.keep(values), columns=names, gaps=bool(np.isnan(values).any()))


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
        matched = [
            at for name, alike in header.positions.items() if fits(name) and name not in reserved for at in alike
        ]
        if not matched:
            raise InputError(f"{header.file}: no column matches {pattern!r}. {nearest(pattern, header.names)}")
        positions.update(header.find(header.names[at]) for at in matched)  # `find` refuses a repeated name
    return sorted(positions)

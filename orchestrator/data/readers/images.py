"""Inputs that are image files named in a column, brought to one shape."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median_low
from typing import TypeVar

import numpy as np

from orchestrator.data.cache import Cache, digest, file_digest, mapped
from orchestrator.data.datafile import resolve
from orchestrator.data.formats import reading
from orchestrator.data.needs import Kind
from orchestrator.data.readers.pictures import Layout, decode, layout_of
from orchestrator.data.readers.source import Files
from orchestrator.data.table import Table
from orchestrator.errors import InputError

T = TypeVar("T")

_LARGEST_KEPT = 512
_LARGEST_CHOSEN = 224
_FILES_A_TASK = 8
_DEPTHS = ("uint8", "uint16", "float32")


class Images:
    kind: Kind = "image"

    def __init__(self, table: Table, column: str, folder: Path, size: tuple[int, int] | None, cache: Cache) -> None:
        self._table, self._column, self._folder, self._size, self._cache = table, column, folder, size, cache
        self._names = table.text(column)
        self._digests = np.full(len(table), "", object)
        self.present = self._names != ""

    def fingerprint(self, rows: np.ndarray) -> str:
        unread = rows[self.present[rows] & (self._digests[rows] == "")]
        self._digests[unread] = list(self._each(unread, file_digest))
        return digest(self._size, self._digests[rows].tolist())

    def store(self, rows: np.ndarray, like: Path | None) -> Files:
        given = None if like is None else _layout_in(like)
        values = self._cache.build(digest(self.fingerprint(rows), given), len(rows), lambda: self._decode(rows, given))
        layout = _layout_in(values)
        sample = rows[self.present[rows]][:_FILES_A_TASK]
        resized = any((own.height, own.width) != (layout.height, layout.width) for own in self._each(sample, layout_of))
        note = f"is cropped and resized to {layout.height} × {layout.width}. Give it a `size:` to choose another"
        return Files(values, note=note if resized and not self._size else None)

    def _decode(self, rows: np.ndarray, given: Layout | None) -> Iterator[np.ndarray]:
        named = rows[self.present[rows]]
        if given is None and not len(named):
            raise InputError(
                f"{self._table.header.file}: column {self._column!r} names no image outside the test part. "
                "Fill it in, or remove the input."
            )
        layout = given or _common_layout(list(self._each(named, layout_of)), self._size)
        black = np.zeros((layout.channels, layout.height, layout.width), layout.depth)
        images = self._each(named, lambda path: decode(path, layout))
        for row in rows:
            yield (next(images) if self.present[row] else black)[None]

    def _each(self, rows: np.ndarray, read: Callable[[Path], T]) -> Iterator[T]:
        """`read` of each row's file, in order, on threads that run only a little ahead."""

        def task(some: np.ndarray) -> list[T]:
            return [self._read(row, read) for row in some]

        threads = min(16, os.cpu_count() or 1)
        tasks = [rows[start : start + _FILES_A_TASK] for start in range(0, len(rows), _FILES_A_TASK)]
        with ThreadPoolExecutor(threads) as pool:
            for start in range(0, len(tasks), 4 * threads):
                for results in pool.map(task, tasks[start : start + 4 * threads]):
                    yield from results

    def _read(self, row: int, read: Callable[[Path], T]) -> T:
        path = resolve(self._folder, self._names[row])
        cure = "Give one JPEG, PNG, TIFF or DICOM image, or empty the cell."
        with reading(f"{self._table.place(row, self._column)}: {path}", cure):
            return read(path)


def _layout_in(file: Path) -> Layout:
    _, channels, height, width = mapped(file).shape
    return Layout(channels, height, width, mapped(file).dtype.name)


def _common_layout(layouts: Sequence[Layout], size: tuple[int, int] | None) -> Layout:
    sizes = [(each.height, each.width) for each in layouts]
    if size is None and len(set(sizes)) == 1 and max(sizes[0]) <= _LARGEST_KEPT:
        size = sizes[0]
    if size is None:
        side = min(median_low(map(min, sizes)), _LARGEST_CHOSEN)
        size = (side, side)
    depth = max((each.depth for each in layouts), key=_DEPTHS.index)
    return Layout(max(each.channels for each in layouts), *size, depth)

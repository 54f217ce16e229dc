"""What every reader offers. Its `rows` are positions in the table that it was opened on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from orchestrator.data.needs import Kind


@dataclass(frozen=True)
class Files:
    values: Path
    slots: Path | None = None
    columns: Path | None = None
    gaps: bool = False
    note: str | None = None


class Source(Protocol):
    kind: Kind
    present: np.ndarray  # for each row, whether it has this input

    def fingerprint(self, rows: np.ndarray) -> str:
        """A digest of what these rows are made from."""

    def store(self, rows: np.ndarray, like: Path | None) -> Files:
        """Decode these rows into the cache, in the shape and type of the array `like` if one is given."""

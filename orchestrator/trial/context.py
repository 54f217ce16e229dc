"""What is the same for every job of a sweep."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.record.events import Mode

if TYPE_CHECKING:
    from orchestrator.data import Development


@dataclass(frozen=True, kw_only=True)
class Context:
    """Holds no test row: those reach a worker only with a test job."""

    folder: Path
    cache: Path
    metric: str
    mode: Mode
    epochs: int | None = None
    seed: int = 0
    folds: int = 1
    data: Development | None = None
    device: str = "cpu"

    def checkpoint_folder(self, trial: int, replicate: int, fold: int) -> Path:
        return self.folder / "checkpoints" / f"trial-{trial}-seed-{replicate}-fold-{fold}"

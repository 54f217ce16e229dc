"""Choose the rows that have a subject and a target, and count the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from orchestrator.data.datafile import DataFile, resolve
from orchestrator.data.frame import as_frame
from orchestrator.data.needs import Labelled, Needs
from orchestrator.data.subjects import check_subjects
from orchestrator.data.table import Table, read_table
from orchestrator.data.targets import TargetColumn, target_column
from orchestrator.errors import InputError


@dataclass(frozen=True)
class Tally:
    """What was left out of a data file's rows, and what else its user should hear."""

    path: Path
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def keep(self, rows: np.ndarray, kept: np.ndarray, reason: str) -> np.ndarray:
        if not kept.all():
            self.left_out[reason] = self.left_out.get(reason, 0) + int((~kept).sum())
        if len(rows) and not kept.any():
            reasons = "; ".join(f"{reason}: {count}" for reason, count in self.left_out.items())
            raise InputError(
                f"{self.path}: no rows are left to train on ({reasons}). Fill those cells, or name other columns."
            )
        return rows[kept]

    def narrow(self, table: Table, kept: np.ndarray, reason: str) -> Table:
        return table.select(self.keep(np.arange(len(table)), kept, reason))


@dataclass(frozen=True)
class Rows:
    whole: Table
    wanted: Table  # after `where`
    table: Table  # those of them that have a target
    target: TargetColumn | Labelled

    def targets(self, rows: np.ndarray, *, judged_on: np.ndarray) -> tuple[tuple[str, ...] | None, np.ndarray]:
        """The classes, taken from the rows `judged_on` unless they are declared, and the targets of `rows`."""
        if isinstance(self.target, Labelled):
            return tuple(self.target.labels), np.asarray(self.target.target, np.int64)[rows]
        labels = self.target.labels(self.table.select(judged_on))
        return labels, self.target.values(self.table.select(rows), labels)


def choose_rows(path: Path, keys: DataFile, needs: Needs, options: Mapping[str, Any], tally: Tally) -> Rows:
    whole = read_table(resolve(path.parent, keys.table), keys.subject, keys.sheet)
    wanted = tally.narrow(whole, whole.matches(keys.where), "excluded by `where`")
    wanted = tally.narrow(wanted, wanted.subjects() != "", "no subject")
    tally.notes.extend(check_subjects(wanted))
    if needs.label and (labelled := needs.label(as_frame(wanted), wanted.subject_column, options)):
        tally.narrow(wanted, np.isin(np.arange(len(wanted)), labelled.rows), labelled.reason)
        return Rows(whole, wanted, wanted.select(labelled.rows), labelled)
    column = target_column(path, keys, needs.task)
    return Rows(whole, wanted, tally.narrow(wanted, wanted.text(column.name) != "", "no target"), column)

"""Turn each form of `split:` into the sides that every subject may take, then place the subjects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from orchestrator.data.balance import deal
from orchestrator.data.cells import folded
from orchestrator.data.datafile import SplitKeys
from orchestrator.data.table import Table
from orchestrator.errors import InputError, nearest

SIDES = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
_SHARES = (0.6, 0.2, 0.2)
_SPELLINGS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("validation", "valid", "val", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
}


@dataclass(frozen=True, kw_only=True)
class Rule:
    named: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    others: tuple[int, ...] = (TRAIN, VALIDATION, TEST)  # with none, other subjects are left out
    shares: tuple[float, ...] = _SHARES
    binding: bool = False  # whether an earlier assignment must agree with it, rather than override it
    notes: tuple[str, ...] = ()

    def sides(self, subject: str) -> tuple[int, ...]:
        return self.named.get(subject, self.others)


def read_rule(keys: SplitKeys, table: Table, kept: Table) -> Rule:
    """The rule for any form but `train_if_has`. Ids and values are looked up in all of `table`, to catch slips."""
    if keys.fractions:
        return Rule(others=tuple(side for side in range(3) if keys.fractions[side]), shares=tuple(keys.fractions))
    parts = dict(enumerate((keys.train, keys.validation, keys.test)))
    others: tuple[int, ...]
    if keys.column:
        sides, others = _column_sides(kept, keys.column), ()
    elif any(part is not None for part in parts.values()):
        sides = np.zeros((len(kept), 3), bool)
        for side, part in parts.items():
            if part:
                conditions = part if isinstance(part, dict) else {table.subject_column: part}
                sides[:, side] = table.matches(conditions)[kept.entry]
        others = tuple(side for side, part in parts.items() if part is None)
    else:
        return Rule()
    named = _by_subject(kept, sides)
    rest = VALIDATION in others and not named.keys() >= set(kept.subjects())
    if sides[:, VALIDATION].any() or rest:
        return Rule(named=named, others=others, binding=True)
    widened = {subject: (TRAIN, VALIDATION) if own == (TRAIN,) else own for subject, own in named.items()}
    note = "The split names no validation part, so a quarter of its training part validates."
    return Rule(named=widened, others=others, binding=True, notes=(note,))


def train_if_has(subject: np.ndarray, has: np.ndarray) -> Rule:
    return Rule(named=dict.fromkeys(subject[has].tolist(), (TRAIN,)), others=(VALIDATION, TEST))


def place(
    path: Path, rule: Rule, subject: np.ndarray, stratum: np.ndarray, seed: int, earlier: Mapping[str, Sequence[str]]
) -> np.ndarray:
    """Each row's side. Subjects in `earlier` keep theirs."""
    kept = _earlier_sides(earlier)
    allowed = np.zeros((len(subject), 3), bool)
    for index, name in enumerate(subject.tolist()):
        sides = rule.sides(name)
        if name in kept and rule.binding and kept[name] not in sides:
            raise InputError(
                f"{path}: the split puts subject {name!r} in {' or '.join(SIDES[side] for side in sides)}, but an "
                f"earlier sweep had it in {SIDES[kept[name]]}. Put it back, or start afresh without that sweep."
            )
        for side in (kept[name],) if name in kept else sides:
            allowed[index, side] = True
    return deal(subject, stratum, rule.shares, seed, allowed=allowed, first_sees_all=True)


def _earlier_sides(earlier: Mapping[str, Sequence[str]]) -> dict[str, int]:
    sides: dict[str, int] = {}
    for part, subjects in earlier.items():
        if part not in SIDES:
            raise InputError(f"The earlier split has a part {part!r}. {nearest(part, SIDES)}")
        for subject in subjects:
            if sides.setdefault(subject, SIDES.index(part)) != SIDES.index(part):
                raise InputError(f"The earlier split has subject {subject!r} on two sides. Start afresh without it.")
    return sides


def _column_sides(table: Table, column: str) -> np.ndarray:
    sides = np.zeros((len(table), 3), bool)
    for index, cell in enumerate(table.text(column)):
        if folded(cell) in _SPELLINGS:
            sides[index, _SPELLINGS[folded(cell)]] = True
        elif cell:
            raise InputError(f"{table.place(index, column)}: {cell!r} is not a part. Write train, validation or test.")
    return sides


def _by_subject(table: Table, sides: np.ndarray) -> dict[str, tuple[int, ...]]:
    """One row on a side takes its whole subject there."""
    subjects = table.subjects().tolist()
    first: dict[str, tuple[int, int]] = {}
    for index, side in np.argwhere(sides).tolist():
        other_index, other = first.setdefault(subjects[index], (index, side))
        if other != side:
            raise InputError(
                f"{table.header.file}: the split puts subject {subjects[index]!r} in both {SIDES[other]} (row "
                f"{table.row[other_index]}) and {SIDES[side]} (row {table.row[index]}). Keep each subject on one side."
            )
    return {subject: (side,) for subject, (_, side) in first.items()}

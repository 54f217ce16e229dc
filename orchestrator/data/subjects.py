"""Guard against false subjects: one written in two ways could end up on both sides of a split."""

from orchestrator.data.cells import folded, meaning
from orchestrator.data.table import Table
from orchestrator.errors import InputError

_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")


def check_subjects(table: Table) -> list[str]:
    """Refuse ids that differ only in case or spaces. Ids that are equal as numbers stay apart, with a note."""
    ids = table.subjects().tolist()
    if folded(ids[-1]).rstrip(":") in _SUMMARIES:
        raise InputError(f"{table.place(-1, table.subject_column)}: {ids[-1]!r} looks like a summary row. Remove it.")
    first: dict[str, int] = {}
    for index, subject in enumerate(ids):
        other = first.setdefault(folded(subject).replace(" ", ""), index)
        if ids[other] != subject:
            raise InputError(
                f"{table.place(index, table.subject_column)}: {subject!r} differs from {ids[other]!r} in row "
                f"{table.row[other]} only in case or spaces. Spell one subject in one way, and two in clearly two."
            )
    short = {subject for subject in ids if len(subject) < 16}  # longer numbers collide as floats
    if twins := len(short) - len(set(map(meaning, short))):
        return [f"{twins} subject ids equal another as numbers, as 007 and 7 do. They count as different subjects."]
    return []

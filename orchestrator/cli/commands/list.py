from rich.table import Table

from orchestrator.cli.tables import console
from orchestrator.driver.target import find_target, installed_methods
from orchestrator.report.words import short
from orchestrator.trial.method import fields_by_key, member_noun


def run(method: str | None) -> None:
    out = console()
    if method is None:
        table = Table("method", "metric", "what it is", box=None)
        for name in sorted(installed_methods()):
            each = find_target(name).method
            table.add_row(name, f"{each.metric} ({each.mode})", each.description)
        out.print(table)
        return
    found = find_target(method).method
    out.print(f"{found.name}: {found.description}".removesuffix(": "), soft_wrap=True)
    if found.spaces:
        out.print(f"Spaces: {', '.join(found.spaces)}")
    for name, needed in (found.inputs or {}).items():
        role = "training only" if needed.role == "training" else needed.role
        title = "Inputs under any names" if name == "*" else f"Input {name}"
        out.print(f"{title} ({' or '.join(needed.kinds)}; {role}): {needed.description}", soft_wrap=True)
    table = Table("parameter", "symbol", "default", "meaning", box=None)
    table.columns[0].no_wrap = True
    for name, field in fields_by_key(found.parameters).items():
        table.add_row(name, field.title, "" if field.is_required() else short(field.default), field.description)
        if noun := member_noun(field):
            table.add_row(f"{name}.<{noun}>", "", f"as {name}", f"The same, for one {noun}")
    out.print(table if table.rows else "It declares no parameters: it takes whatever the space holds.")

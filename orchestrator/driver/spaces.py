"""Choose a sweep's space, and check it against what the method declares."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from orchestrator.documents import explain, read_yaml
from orchestrator.driver.options import Options
from orchestrator.errors import InputError, nearest
from orchestrator.space import Choice, Range, Space, parse_space
from orchestrator.trial import Method, Preset


def choose_space(method: Method, options: Options) -> tuple[Space, Preset | None]:
    given = options.space
    if given is None:
        names = ("quick", "default") if options.data is None and method.simulate else ("default",)
        given = next((name for name in (*names, *method.spaces) if name in method.spaces), None)
    if given is None:
        raise InputError("Give the parameters to search with --space FILE, as in `lr: {low: 1e-5, high: 1e-2}`.")
    if isinstance(given, str | os.PathLike):
        preset = method.spaces.get(os.fspath(given))
        file = Path(preset.file if preset else given).expanduser()
        if not file.exists() and not file.suffix and method.spaces:
            raise InputError(f"{method.name} has no space {given!r}. {nearest(given, method.spaces)}")
        content, where = read_yaml(file), str(file)
    else:
        preset, content, where = None, given, "space"
    space = parse_space(content, where)
    _check_values(method, space, where)

    declared = method.parameters.model_fields if method.parameters else {}
    known = dict.fromkeys([*(name for branch in space.branches for name in branch), *declared])
    for name in options.set:
        if name not in known:
            raise InputError(f"--set {name}: there is no such parameter. {nearest(name, known)}")
    settings = parse_space({name: {"value": value} for name, value in options.set.items()}, "--set")
    _check_values(method, settings, "--set")
    space = space.fix(settings.fixed)
    if idle := [name for name in options.set if name not in space.possible]:
        raise InputError(f"--set {idle[0]} would have no effect: in {where}, its `when` is never met.")
    for name in set(method.data_parameters) & set(space.searched):
        raise InputError(f"{name} changes the task, so its scores do not compare. Fix it, as in --set {name}=VALUE.")
    if method.parameters:
        try:
            method.complete(space.build(lambda _, dimension: dimension.coordinate(0)).params)
        except ValidationError as error:
            raise explain(error, method.parameters, where) from None
    return space, preset


def _check_values(method: Method, space: Space, where: str) -> None:
    if method.parameters is None:
        return
    fields = method.parameters.model_fields
    for branch in space.branches:
        for name, dimension in branch.items():
            if name not in fields:
                raise InputError(f"{where}: {method.name} has no parameter {name!r}. {nearest(name, fields)}")
            check = TypeAdapter(fields[name].rebuild_annotation())
            for value in _telling_values(dimension) if isinstance(dimension, Choice | Range) else ():
                try:
                    check.validate_python(value)
                except ValidationError as error:
                    whole = isinstance(dimension, Range) and error.errors()[0]["type"] == "int_from_float"
                    reason = "add `int: true` to its range" if whole else error.errors()[0]["msg"]
                    raise InputError(f"{where}: {name} cannot be {value!r}: {reason}.") from None


def _telling_values(dimension: Choice | Range) -> Iterator[Any]:
    if isinstance(dimension, Choice):
        yield from dimension.values
    else:
        between = dimension.low + (dimension.high - dimension.low) / 2**0.5
        yield from map(dimension.value, (dimension.low, dimension.high, between))

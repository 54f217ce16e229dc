"""Load a sweep's data: the user's file, or the method's simulated cohort."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from filelock import FileLock

from orchestrator import data
from orchestrator.data.needs import Needs
from orchestrator.driver.options import Options
from orchestrator.driver.target import Target
from orchestrator.errors import InputError
from orchestrator.space import Space
from orchestrator.trial.fingerprint import fingerprint
from orchestrator.trial.method import fields_by_key


def cohort_for(
    target: Target, space: Space, options: Options, cache: Path, assignments: Mapping[str, Sequence[str]] | None = None
) -> data.Cohort | None:
    method = target.method
    path = options.data or _simulated(target, cache)
    if path is None:
        if method.inputs:
            raise InputError(f"{method.name} needs the inputs {', '.join(method.inputs)}. Give a file with --data.")
        return None
    needs = Needs(inputs=method.inputs, task=method.task, split=method.split, label=method.label)
    fields = fields_by_key(method.parameters)
    values = {name: field.default for name, field in fields.items() if not field.is_required()} | space.fixed
    overrides = {name: values[name] for name in method.data_parameters if values.get(name) is not None}
    cohort = data.load_cohort(
        path, needs, cache=cache, split_seed=options.split_seed, overrides=overrides, assignments=assignments
    )
    cohort.development.parts(0, options.folds)  # refuses a number of folds that the subjects cannot fill
    return cohort


def _simulated(target: Target, cache: Path) -> Path | None:
    if target.method.simulate is None:
        return None
    folder = cache / "simulated" / fingerprint(target.method.name, target.code)[:16]
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                draft = folder.with_suffix(".new")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                target.method.simulate(draft)
                draft.rename(folder)
    return folder / "data.yaml"

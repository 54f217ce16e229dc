"""Mistakes that would otherwise show only in the first job, after a cluster had started."""

import dis
from itertools import pairwise

from orchestrator.driver.prepare import Sweep
from orchestrator.errors import InputError
from orchestrator.trial.run import NEEDS_DATA, NEEDS_EPOCHS

_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")


def check_run_usage(sweep: Sweep) -> None:
    """Only a plain call of `run.epochs` or use of `run.train` in the trainable's own body is seen here."""
    code = getattr(sweep.target.method.train, "__code__", None)
    if code is None or code.co_argcount != 2:
        return
    run, steps = code.co_varnames[1], pairwise(dis.get_instructions(code))
    used = {then.argval for first, then in steps if first.argval == run and then.opname in _ATTRIBUTE}
    if "epochs" in used and sweep.definition.epochs is None:
        raise InputError(NEEDS_EPOCHS)
    if used & {"train", "validation"} and sweep.cohort is None:
        raise InputError(NEEDS_DATA)


def check_model(sweep: Sweep) -> str | None:
    """The method's own check of the first configuration against the data, and its description of the model."""
    method = sweep.target.method
    if method.check is None or sweep.cohort is None:
        return None
    first = sweep.space.build(lambda _, dimension: dimension.first_guess or dimension.coordinate(0))
    return method.check(method.complete(first.params), sweep.cohort.development.parts(0, sweep.definition.folds)[0])


def preflight(sweep: Sweep) -> None:
    check_run_usage(sweep)
    options = sweep.options
    if options.data or options.set or options.space:  # a method's own demo needs no check, which imports torch
        check_model(sweep)

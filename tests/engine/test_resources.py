import pytest

from orchestrator.engine.resources import share_out
from orchestrator.errors import InputError


@pytest.mark.parametrize(
    ("machine", "asked", "given"),
    [
        ((8, 0), (None, None, None), (8, 1, 0)),
        ((8, 0), (2, None, None), (2, 4, 0)),
        ((8, 0), (None, 3, None), (2, 3, 0)),
        ((2, 0), (5, None, None), (5, 1, 0)),
        ((32, 4), (None, None, None), (4, 8, 1)),
        ((32, 4), (None, None, 0.25), (16, 2, 0.25)),
        ((32, 4), (None, None, 0.4), (8, 4, 0.4)),
        ((32, 1), (3, None, None), (3, 10, 0.3333)),
        ((32, 4), (None, None, 2), (2, 16, 2)),
        ((32, 4), (None, None, 0), (32, 1, 0)),
    ],
)
def test_what_is_not_given_fills_the_machine(machine, asked, given):
    resources = share_out(machine, *asked)
    assert (resources.workers, resources.cpus, resources.gpus) == given


@pytest.mark.parametrize("asked", [(None, 9, None), (None, None, 3), (3, None, 1), (None, None, 1.5)])
def test_what_cannot_fit_is_refused(asked):
    with pytest.raises(InputError, match=r"--[cg]pus"):
        share_out((8, 2), *asked)

import runpy
from pathlib import Path

import numpy as np
import pytest

from orchestrator_methods.mmib import METHOD

CASES = runpy.run_path(Path(__file__).with_name("cases.py"))


@pytest.fixture(scope="session")
def few_file(tmp_path_factory):
    """The data file of a few simulated patients."""
    return CASES["write"](tmp_path_factory.mktemp("few"))


@pytest.fixture(scope="session")
def data(load, few_file):
    return load(METHOD, few_file).development


@pytest.fixture
def params():
    return dict(CASES["PARAMS"])


@pytest.fixture
def arrays(tmp_path):
    """Writes these simulated views, with a row for each subject, and returns their data file."""

    def arrays(views, classes=2):
        rows = len(next(iter(views.values())))
        np.savez(tmp_path / "views.npz", *views.values())
        (tmp_path / "table.csv").write_text("id,y\n" + "".join(f"s{row},{row % classes}\n" for row in range(rows)))
        inputs = ", ".join(f"{name}: {{array: views.npz, key: arr_{index}}}" for index, name in enumerate(views))
        (tmp_path / "data.yaml").write_text(f"{{table: table.csv, subject: id, target: y, inputs: {{{inputs}}}}}")
        return tmp_path / "data.yaml"

    return arrays

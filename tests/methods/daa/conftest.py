import itertools
import runpy
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from orchestrator_methods.daa import METHOD

CASES = runpy.run_path(Path(__file__).with_name("cases.py"))


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A small simulated cohort's data file."""
    return CASES["write"](tmp_path_factory.mktemp("simulated"))


@pytest.fixture
def table(simulated):
    return pd.read_csv(simulated.with_name("fields.csv"))


@pytest.fixture(scope="session")
def changed(load, simulated):
    """Its training and validation rows, with another table or with keys of the data file replaced."""
    numbers = itertools.count()

    def changed(table=None, **changes):
        yaml, file = YAML(typ="safe"), simulated.with_name(f"changed-{next(numbers)}.yaml")
        if table is not None:
            table.to_csv(file.with_suffix(".csv"), index=False)
            changes["table"] = file.with_suffix(".csv").name
        yaml.dump(yaml.load(simulated) | changes, file)
        return load(METHOD, file).development

    return changed


@pytest.fixture(scope="session")
def data(changed):
    return changed()


@pytest.fixture
def params():
    return dict(CASES["PARAMS"])

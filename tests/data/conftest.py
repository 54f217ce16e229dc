import io

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from orchestrator.data import Needs, load_cohort


class Study:
    """A folder with a simulated table, and a data file that each test adds its keys to."""

    def __init__(self, folder):
        self.folder = folder
        self.table = self.simulate()

    @staticmethod
    def simulate(subjects=30, visits=2):
        rows = np.arange(subjects * visits)
        return pd.DataFrame(
            {
                "subject": [f"{row // visits:03d}" for row in rows],
                "label": rows // visits % 2,
                "site": np.array(["A", "B", "C"])[rows // visits % 3],
                "iop": rows + 0.5,
                "cct": 500.0 + rows % 7,
            }
        )

    def load(self, needs=None, *, seed=0, assignments=None, overrides=None, text="", **keys):
        """`text` is added to the data file as it is. Given a `table`, the test has written that file itself."""
        if "table" not in keys:
            self.table.to_csv(self.folder / "table.csv", index=False)
        defaults = {"table": "table.csv", "subject": "subject", "target": "label"}
        document = io.StringIO()
        YAML().dump(defaults | {"inputs": {"aux": {"columns": ["iop", "cct"]}}} | keys, document)
        (self.folder / "data.yaml").write_text(document.getvalue() + text)
        return load_cohort(
            self.folder / "data.yaml",
            needs or Needs(),
            cache=self.folder / "cache",
            split_seed=seed,
            assignments=assignments,
            overrides=overrides or {},
        )

    @staticmethod
    def parts(cohort):
        return (*cohort.development.parts(), cohort.sealed.part(cohort.development))

    def in_table_order(self, cohort, read):
        parts = self.parts(cohort)
        order = np.concatenate([part.row for part in parts]).argsort()
        return np.concatenate([read(part) for part in parts])[order]

    def volumes(self, names, needs=None, rows=10, **keys):
        """What is read from these files, which the rows name in turn."""
        self.table = self.simulate(subjects=rows, visits=1).assign(file=np.resize(names, rows))
        cohort = self.load(needs, inputs={"scan": {"volume": "file", **keys}, "aux": {"columns": "iop"}})
        return self.in_table_order(cohort, lambda part: part.inputs["scan"])

    def unscaled(self, cohort, name="aux"):
        def read(part):
            return part.inputs[name] * part.scaling[name]["scale"] + part.scaling[name]["centre"]

        return self.in_table_order(cohort, read)


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


@pytest.fixture(scope="session")
def new_study(tmp_path_factory):
    return lambda: Study(tmp_path_factory.mktemp("study"))

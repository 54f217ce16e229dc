import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from orchestrator_methods.fusion import METHOD

CASES = runpy.run_path(Path(__file__).with_name("cases.py"))


@pytest.fixture
def params():
    return dict(CASES["PARAMS"])


@pytest.fixture(scope="session")
def scans():
    """Noise shaped like PlexEliteDR's inputs, in which the second class is a little brighter."""
    random, brighter = np.random.default_rng(0), 8 * (np.arange(32) % 2)
    shapes = {"structure": (6, 8, 10), "lso": (16, 20), "flow": (1, 6, 8, 10)}
    return {
        name: (random.integers(0, 240, (*shape[::-1], 32)) + brighter).T.astype(np.uint8, order="C")
        for name, shape in shapes.items()
    }


@pytest.fixture(scope="session")
def cohort_of(load, tmp_path_factory):
    """Sixteen subjects with two rows each. The last `validating` subjects validate."""

    def cohort_of(scans, *, target=(0, 1) * 16, validating=6):
        folder, subject = tmp_path_factory.mktemp("cohort"), np.arange(32) // 2
        parts = np.where(subject < 16 - validating, "train", "validation")
        pd.DataFrame({"subject": subject, "pdr": target, "part": parts}).to_csv(folder / "rows.csv", index=False)
        np.savez(folder / "scans.npz", **scans)
        inputs = {name: {"array": "scans.npz", "key": name} for name in scans}
        content = {"table": "rows.csv", "subject": "subject", "target": "pdr", "split": "part", "inputs": inputs}
        YAML().dump(content, folder / "data.yaml")
        return load(METHOD, folder / "data.yaml").development

    return cohort_of


@pytest.fixture(scope="session")
def data(cohort_of, scans):
    return cohort_of(scans)

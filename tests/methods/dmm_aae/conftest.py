import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

from orchestrator_methods.dmm_aae import METHOD
from orchestrator_methods.dmm_aae.learner import Learner
from orchestrator_methods.dmm_aae.parameters import DMMAAE
from orchestrator_methods.dmm_aae.recipe import Recipe
from orchestrator_methods.dmm_aae.sample import Sample

CASES = runpy.run_path(Path(__file__).with_name("cases.py"))


@pytest.fixture
def params():
    return dict(CASES["PARAMS"])


@pytest.fixture(scope="session")
def write():
    """Writes a tiny simulated cohort into a folder, and returns its data file."""
    return CASES["write"]


@pytest.fixture(scope="session")
def data(load, write, tmp_path_factory):
    return load(METHOD, write(tmp_path_factory.mktemp("tiny"))).development


@pytest.fixture
def sample():
    """Two modalities of one hidden value. Rows 0 to 9 lack the first, and rows 10 to 19 the second."""
    random = np.random.default_rng(0)
    y = random.normal(size=60)
    x = [(np.outer(y, random.choice([-1, 1], m)) + random.normal(0, 0.3, (60, m))).astype(np.float32) for m in (6, 4)]
    x[0][:10] = x[1][10:20] = np.nan
    return Sample(x, y)


@pytest.fixture
def learner(sample, params):
    def learner(train=sample, **changes):
        torch.manual_seed(0)
        return Learner(train, Recipe.of(DMMAAE(**params | changes)), "cpu")

    return learner

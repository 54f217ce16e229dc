import numpy as np
import pytest
from ruamel.yaml import YAML

from orchestrator_methods.advml import METHOD
from orchestrator_methods.advml.batches import Batch
from orchestrator_methods.common.images import square_images_of

SMALLEST = {
    "backbone": "resnet_tiny",
    "image_size": 16,
    "width": 8,
    "batch_size": 24,
    "teacher_batch_size": 24,
    "teacher_epochs": 1,
    "lr": 3e-3,
    "alpha": 0.5,
}


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """The simulated cohort's data file."""
    folder = tmp_path_factory.mktemp("simulated")
    METHOD.simulate(folder)
    return folder / "data.yaml"


@pytest.fixture(scope="session")
def cohort(load, simulated):
    return load(METHOD, simulated)


@pytest.fixture(scope="session")
def few(load, simulated):
    """The training and validation rows of a few simulated subjects, with keys of the data file replaced."""

    def few(**changes):
        yaml, file = YAML(typ="safe"), simulated.with_name("few.yaml")
        split = {"train": [f"S{n:03}" for n in range(14)], "validation": [f"S{n}" for n in range(200, 212)]}
        yaml.dump(yaml.load(simulated) | {"split": split} | changes, file)
        return load(METHOD, file).development

    return few


@pytest.fixture(scope="session")
def data(few):
    return few()


@pytest.fixture
def params():
    return dict(SMALLEST)


@pytest.fixture
def batch(data):
    part, _ = data.parts()
    return Batch(part, square_images_of(part, "image", SMALLEST["image_size"]), np.arange(24), "cpu", 1.0)

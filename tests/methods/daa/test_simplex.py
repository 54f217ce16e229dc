import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from orchestrator_methods.daa import simplex
from orchestrator_methods.daa.simplex import improve, project


def assert_optimal(codes, points, atoms):
    """On the simplex, with the gradient equal on the support and no smaller off it."""
    assert codes.min() >= 0
    np.testing.assert_allclose(codes.sum(1), 1, atol=1e-9)
    centred = atoms - atoms.mean(0)
    gradient = (codes @ atoms - points) @ centred.T
    excess = np.where(codes > 0, gradient, -np.inf).max(1) - gradient.min(1)
    assert (excess <= 1e-8 * (np.square(centred).sum(1).max() + np.square(points - atoms.mean(0)).sum(1))).all()


def test_a_known_code():
    np.testing.assert_allclose(project(np.array([[0.5, 0.8, -0.2]]), np.eye(3)), [[0.35, 0.65, 0]], atol=1e-9)


@pytest.mark.parametrize(("count", "dimensions"), [(1, 4), (2, 1), (9, 1), (8, 20), (40, 3), (128, 76)])
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e4)])
def test_every_code_is_optimal_whatever_the_unit(count, dimensions, unit, offset):
    random = np.random.default_rng(0)
    atoms = random.normal(size=(count, dimensions))
    inside = random.dirichlet(np.ones(count), 20) @ atoms
    points = np.vstack([random.normal(size=(40, dimensions)), random.normal(0, 100, (5, dimensions)), inside, atoms])
    points, atoms = points * unit + offset, atoms * unit + offset
    codes = project(points, atoms)
    assert_optimal(codes, points, atoms)
    np.testing.assert_allclose(codes[45:] @ atoms, points[45:], atol=1e-5 * unit, rtol=0)


def test_repeated_atoms_and_any_start_give_the_same_reconstruction():
    random = np.random.default_rng(0)
    atoms, points = random.integers(3, size=(30, 4)).astype(float), random.normal(1, 1, (200, 4))
    atoms[10:15] = atoms[0]
    warm = random.dirichlet(np.ones(30), len(points))
    improve(atoms @ atoms.T, points @ atoms.T, np.square(points).sum(1), warm)
    assert_optimal(warm, points, atoms)
    np.testing.assert_allclose(warm @ atoms, project(points, atoms) @ atoms, atol=1e-6)


def test_a_point_that_is_not_finite_has_no_code_and_spoils_no_other():
    codes = project(np.array([[np.nan, 0], [1, 0]]), np.eye(2))
    np.testing.assert_allclose(codes, [[np.nan, np.nan], [1, 0]], atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("home_is_writable", [True, False])
def test_it_runs_from_an_install_that_cannot_hold_its_cache(tmp_path, home_is_writable):
    shutil.copy(simplex.__file__, tmp_path)
    # A file in the folder's place stops the superuser too.
    for name in ["__pycache__"] if home_is_writable else ["__pycache__", "home"]:
        (tmp_path / name).touch()
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home")}
    script = (
        "import numpy as np, simplex; values = np.random.default_rng(0).normal(size=(60, 20));"
        "print(len(simplex.improve.stats.cache_hits), simplex.project(values[:30], values[30:]).tobytes().hex())"
    )
    values = np.random.default_rng(0).normal(size=(60, 20))
    for hits in ["0", "1"] if home_is_writable else ["0"]:
        printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
        assert printed.split() == [hits, project(values[:30], values[30:]).tobytes().hex()]

"""DAA from the command line, and its benchmarks."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

LOCAL = ("--local", "--tracking-uri", "none", "--out", "out")


def test_the_bare_command_learns(project):
    project.sweep("daa", *LOCAL)
    summary = project.summary()
    assert summary["simulated"]
    assert summary["best"]["test"]["auc"]["low"] > 0.65
    assert set(summary["best"]["test"]) == {"auc", "recall", "specificity"}


@pytest.mark.parametrize(("name", "least"), [("budapest_vf", 0.9), ("uwhvf", 0)])
def test_real_fields_on_a_custom_grid_and_on_24_2(project, reference, name, least):
    data = reference / "data" / name / "data.yaml"
    project.sweep("daa", "--data", data, "--trials", 1, "--epochs", 3, "--seeds", 1, "--confirm", 0, *LOCAL)
    assert project.summary()["best"]["validation"]["mean"] > least


@pytest.mark.parametrize(("script", "rows"), [("archetypes.py", 1), ("bagging.py", 3)])
def test_a_benchmark_prints_its_table(script, rows):
    file = Path(__file__).parents[3] / "benchmarks" / script
    printed = subprocess.check_output([sys.executable, file, "--quick"], text=True)
    assert sum("×" in line for line in printed.splitlines()) == rows

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_every_contestant_of_the_cost_benchmark_writes_all_its_points(reference):
    script = Path(__file__).parents[1] / "benchmarks" / "cost_per_trial.py"
    command = [sys.executable, script, "--base", "1", "--more", "1", "--repeats", "1"]
    done = subprocess.run([*command, "--only", "ours", "optuna-loop", "stock-stack"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("×") == 3

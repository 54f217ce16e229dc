"""CPU time to reach the objective of SPAMS, the paper's solver, on one thread.

    ORCHESTRATOR_REFERENCE_DATA=PATH python benchmarks/archetypes.py

SPAMS runs once, from random points, for its default 3 + 50 sweeps of the plain squared loss, with the Gram matrix
that makes it fastest. Ours runs from several random starts, and the table has the medians. Imports and compilation
are not timed.
"""

import argparse
import math
import os
import pty
import time
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import psutil
import spams
from threadpoolctl import threadpool_limits

from orchestrator_methods.daa.archetypes import descend, factorise, inner_start
from orchestrator_methods.daa.parameters import DAA
from orchestrator_methods.daa.simulation import simulated_fields

DEFAULTS = DAA()
NEAR = 1.001
HEADINGS = (
    "Fields",
    "Archetypes",
    "SPAMS's objective",
    "SPAMS: to its end, and to within 0.1%",
    "Ours to that objective",
    "Sooner",
    "Starts that reach it",
    "Ours to its default stop",
    "Objective there, against SPAMS's",
)


def spams_curve(fields: np.ndarray, count: int) -> list[tuple[float, float]]:
    """Seconds and objective after each sweep. SPAMS prints the latter, and to a terminal each line comes at once."""
    child, terminal = pty.fork()
    if child == 0:
        try:
            columns = np.asfortranarray(fields.T)
            os.write(1, b"start\n")
            spams.archetypalAnalysis(columns, p=count, robust=False, randominit=True, computeXtX=True, numThreads=1)
        finally:
            os.write(1, b"end\n")
            os._exit(0)
    process, curve, began = psutil.Process(child), [], 0.0
    with os.fdopen(terminal) as lines:
        for line in iter(lines.readline, "end\n"):
            seconds = sum(process.cpu_times()[:2])
            if line == "start\n":
                began = seconds
            elif line.startswith("RSS"):
                curve.append((seconds - began, float(line.partition("=")[2])))
        process.wait()
    return curve


def seconds_to(goal: float, fields: np.ndarray, count: int, seed: int) -> float:
    began = time.process_time()
    sweeps = islice(descend(fields, inner_start(len(fields), count, np.random.default_rng(seed))), DEFAULTS.sweeps)
    return time.process_time() - began if any(each.objective <= goal for each in sweeps) else math.inf


def default_fit(fields: np.ndarray, count: int, seed: int) -> tuple[float, float]:
    """Seconds, and the objective worked out afresh from the factors."""
    began = time.process_time()
    fit = factorise(
        fields,
        inner_start(len(fields), count, np.random.default_rng(seed)),
        sweeps=DEFAULTS.sweeps,
        tolerance=DEFAULTS.tolerance,
    )
    return time.process_time() - began, np.square(fields - fit.codes @ (fit.mixtures @ fields)).sum()


def compare(name: str, fields: np.ndarray, count: int, seeds: range) -> list[str]:
    curve = spams_curve(fields, count)
    end, goal = curve[-1]
    near = next(seconds for seconds, objective in curve if objective <= NEAR * goal)
    reached = [seconds_to(goal, fields, count, seed) for seed in seeds]
    seconds, objectives = np.transpose([default_fit(fields, count, seed) for seed in seeds])
    excess = objectives / goal - 1
    return [
        f"{name}, {len(fields):,} × {fields.shape[1]}",
        str(count),
        f"{goal:,.0f}",
        f"{end:.1f} s, {near:.1f} s",
        f"{median(reached):.2f} s",
        f"{end / median(reached):.0f}×, {near / median(reached):.0f}×",
        f"{sum(map(math.isfinite, reached))} of {len(seeds)}",
        f"{median(seconds):.2f} s",
        f"{median(excess):+.1%} ({excess.min():+.1%} to {excess.max():+.1%})",
    ]


def uwhvf() -> np.ndarray:
    table = pd.read_csv(Path(os.environ["ORCHESTRATOR_REFERENCE_DATA"], "data", "uwhvf", "eyes.csv"))
    return np.ascontiguousarray(table.filter(regex="^td0_"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--starts", type=int, default=5)
    parser.add_argument("--quick", action="store_true", help="a smoke test on a few simulated fields")
    arguments = parser.parse_args()
    threadpool_limits(1)
    if arguments.quick:
        sets, counts = {"Simulated": simulated_fields(100)[0]}, [8]
    else:
        sets, counts = {"UWHVF": uwhvf(), "Simulated": simulated_fields(6544 // 4)[0]}, [32, 128]
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    for name, fields in sets.items():
        for count in counts:
            print(f"| {' | '.join(compare(name, fields, count, range(100, 100 + arguments.starts)))} |", flush=True)


if __name__ == "__main__":
    main()

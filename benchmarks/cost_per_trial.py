"""What one more trial costs when training costs nothing, beside the two set-ups that people use instead.

    python benchmarks/cost_per_trial.py

Each contestant runs twice as a whole process on a new SQLite store, the second time with more trials. The difference
is the cost of those trials; what is left of the first run is start-up. A run counts only if every point is in MLflow.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent / "contestants"
EPOCHS, METRICS = 20, ("auc", "loss")
STORE = "sqlite:///{folder}/mlflow.db"

OURS = [
    *("-m", "orchestrator.sweep", f"{HERE / 'ours.py'}:train", "--space", str(HERE / "space.yaml")),
    *("--metric", "auc", "--mode", "max", "--epochs", str(EPOCHS), "--seeds", "1", "--confirm", "0", "--no-prune"),
    *("--sampler", "tpe", "--trials", "{trials}", "--tracking-uri", STORE),
]
CONTESTANTS = {
    "ours": OURS,
    "ours-local": [*OURS, "--local"],
    "optuna-loop": [str(HERE / "optuna_loop.py"), "{trials}", str(EPOCHS), STORE],
    "stock-stack": [str(HERE / "stock_stack.py"), "{trials}", str(EPOCHS), STORE],
}


def timed(name: str, trials: int, isolate: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        arguments = [each.format(folder=folder, trials=trials) for each in CONTESTANTS[name]]
        began = time.perf_counter()
        done = subprocess.run([isolate, sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
        seconds = time.perf_counter() - began
        if done.returncode:
            sys.exit(f"{name} failed:\n{done.stderr[-3000:]}")
        with closing(sqlite3.connect(Path(folder, "mlflow.db"))) as store:
            query = "SELECT count(*) FROM (SELECT DISTINCT run_uuid, key, step FROM metrics WHERE key IN (?, ?))"
            (points,) = store.execute(query, METRICS).fetchone()
            (unfinished,) = store.execute("SELECT count(*) FROM runs WHERE status != 'FINISHED'").fetchone()
    if points != trials * EPOCHS * len(METRICS) or unfinished:
        sys.exit(f"{name} left {points} points and {unfinished} unfinished runs in MLflow.")
    return seconds


def help_seconds() -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "orchestrator.sweep", "--help"], capture_output=True, check=True)
    return time.perf_counter() - began


def main() -> None:
    reference = os.environ.get("ORCHESTRATOR_REFERENCE_DATA")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--base", type=int, default=20, help="trials in the first run")
    parser.add_argument("--more", type=int, default=300, help="trials that the second run adds")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS))
    parser.add_argument(
        "--isolate",
        default=reference and str(Path(reference, "bin", "isolated").resolve()),
        required=not reference,
        help="a program that runs its arguments with loopback only; stock Ray listens on all interfaces",
    )
    options = parser.parse_args()

    costs: dict[str, list[float]] = {name: [] for name in options.only}
    startups: dict[str, list[float]] = {name: [] for name in options.only}
    for _ in range(options.repeats):  # in turns, so that a drift in the machine's speed touches all alike
        for name in options.only:
            few, many = (timed(name, options.base + more, options.isolate) for more in (0, options.more))
            costs[name].append((many - few) / options.more)
            startups[name].append(few - options.base * costs[name][-1])
            print(f"{name}: {few:.1f} s, then {many:.1f} s", file=sys.stderr, flush=True)

    first = median(costs[options.only[0]])
    print(f"| Set-up | ms a trial (range) | Against {options.only[0]} | Start-up, s |\n|---|---|---|---|")
    for name, each in costs.items():
        cost = f"{1000 * median(each):.1f} ({1000 * min(each):.1f} to {1000 * max(each):.1f})"
        print(f"| {name} | {cost} | {median(each) / first:.1f}× | {median(startups[name]):.1f} |")
    print(f"\n--help: {median(help_seconds() for _ in range(9)):.2f} s")


if __name__ == "__main__":
    main()

"""Run searches on a suite, adding each run to a results file. Runs that the file already has are skipped."""

import argparse
import json
import warnings
from itertools import product
from pathlib import Path

from ours import run_ours
from peers import PEERS, run_peer
from tasks import SUITES, names
from threadpoolctl import threadpool_limits

BUDGETS = {
    "lcbench": [100, 150, 250, 333, 500, 1000],
    "taskset": [125, 250, 500, 1000],
    "hpobench_mlp": [30, 60, 120],
}
KEYS = ("suite", "task", "search", "workers", "repeat", "budget")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("searches", nargs="+", choices=["ours", *PEERS])
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--budgets", type=int, nargs="+")
    parser.add_argument("--development", action="store_true", help="the tasks that the search may be tuned on")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    given.results.touch()
    done = {tuple(json.loads(line)[key] for key in KEYS) for line in given.results.read_text().splitlines()}
    tasks = names(given.suite, development=given.development)
    for repeat, search, (number, name) in product(range(given.repeats), given.searches, enumerate(tasks)):
        run = (given.suite, name, search, given.workers, repeat)
        budgets = [each for each in sorted(given.budgets or BUDGETS[given.suite]) if (*run, each) not in done]
        if not budgets:
            continue
        seed = 1000 * repeat + number
        task = SUITES[given.suite](name, seed)
        with threadpool_limits(1):
            if search == "ours":
                scores = [run_ours(task, seed, budget, given.workers) for budget in budgets]
            else:
                scores = run_peer(search, task, seed, budgets, given.workers)
        with given.results.open("a") as file:
            for budget, score in zip(budgets, scores, strict=True):
                print(json.dumps(dict(zip(KEYS, (*run, budget), strict=True)) | {"score": score}), file=file)


if __name__ == "__main__":
    main()

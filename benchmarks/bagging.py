"""CPU time to train the bag of 8 networks, stacked and as 8 of scikit-learn's MLPClassifier, on one thread.

    python benchmarks/bagging.py

Both learn the same codes and subsets for the same number of passes. The fields are simulated, at the paper's sizes:
6,544 to learn from, 128 archetypes, 200 hidden units, batches of 200. Another 2,000 fields are held out.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from orchestrator.evaluation import Decided, score
from orchestrator_methods.common.loop import train_epoch
from orchestrator_methods.daa.archetypes import factorise, inner_start
from orchestrator_methods.daa.bag import Lesson, majority
from orchestrator_methods.daa.parameters import DAA
from orchestrator_methods.daa.simplex import project
from orchestrator_methods.daa.simulation import simulated_fields
from orchestrator_methods.daa.subsets import balanced_subsets

MEMBERS = 8
PAPER = DAA()

Subsets = list[np.ndarray]


def ours(codes: np.ndarray, target: np.ndarray, subsets: Subsets, passes: int, held_out: np.ndarray) -> Decided:
    torch.manual_seed(0)
    lesson = Lesson(codes, target, subsets, PAPER, "cpu")
    for _ in range(passes // PAPER.passes):
        train_epoch(lesson.step, lesson.rows, lesson.batch_size)
    return lesson.bag.vote(held_out)


def scikit_learn(
    codes: np.ndarray, target: np.ndarray, subsets: Subsets, passes: int, held_out: np.ndarray, dtype: type
) -> Decided:
    settings = {"learning_rate_init": PAPER.lr, "alpha": PAPER.l2, "max_iter": passes, "n_iter_no_change": passes}
    members = [
        MLPClassifier([PAPER.hidden], random_state=seed, **settings).fit(codes[rows].astype(dtype), target[rows])
        for seed, rows in enumerate(subsets)
    ]
    return majority(np.column_stack([member.predict_proba(held_out.astype(dtype))[:, 1] for member in members]))


CONTESTANTS = {
    "stacked, float32": ours,
    "scikit-learn, float64": partial(scikit_learn, dtype=np.float64),
    "scikit-learn, float32": partial(scikit_learn, dtype=np.float32),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--passes", type=int, default=500, help=f"a multiple of {PAPER.passes}")
    parser.add_argument("--quick", action="store_true", help="a smoke test on a few fields")
    arguments = parser.parse_args()
    rows, passes = (600, PAPER.passes) if arguments.quick else (6544, arguments.passes)
    if passes < 1 or passes % PAPER.passes:
        parser.error(f"--passes must be a multiple of {PAPER.passes}")
    warnings.simplefilter("ignore", ConvergenceWarning)
    threadpool_limits(1)
    torch.set_num_threads(1)

    random = np.random.default_rng(0)
    fields, target = simulated_fields((rows + 2000) // 4)
    start = inner_start(rows, PAPER.archetypes, random)
    factors = factorise(fields[:rows], start, sweeps=PAPER.sweeps, tolerance=PAPER.tolerance)
    codes = project(fields, factors.mixtures @ fields[:rows])
    subsets = balanced_subsets(target[:rows], MEMBERS, random)
    ours(codes, target, [subset[:4] for subset in subsets], PAPER.passes, codes[:4])  # torch imports more at first use

    print(f"{MEMBERS} networks, {len(subsets[0]):,} simulated fields each, {passes} passes\n")
    print("| Bag | CPU seconds | Against ours | Held-out AUC |\n|---|---|---|---|")
    seconds = []
    for name, contestant in CONTESTANTS.items():
        began = time.process_time()
        decided = contestant(codes, target, subsets, passes, codes[rows:])
        seconds.append(time.process_time() - began)
        auc = score(target[rows:], decided, ["auc"])["auc"]
        print(f"| {name} | {seconds[-1]:.1f} | {seconds[-1] / seconds[0]:.2f}× | {auc:.3f} |", flush=True)


if __name__ == "__main__":
    main()

"""Tables and a plot from the results that `run.py` has written."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

NAMES = {
    "ours": "Ours",
    "asha_cqr": "Syne Tune ASHA-CQR",
    "random_asha": "Random + ASHA",
    "tpe_hyperband": "Optuna TPE + Hyperband",
    "tpe_median": "Optuna TPE + median",
    "ray_tpe_asha": "TPE + ASHA as in Ray",
    "optuna_gp": "Optuna GPSampler",
    "optuna_tpe": "Optuna TPE",
}
AXES = {
    "lcbench": ("LCBench", "Epochs", "Accuracy, %"),
    "taskset": ("TaskSet", "Epochs", "100 × loss, behind the table's best"),
    "hpobench_mlp": ("HPOBench MLP", "Trainings", "Accuracy on unseen seeds, %"),
}
# Suite, workers, our budget and the peer's. Ours is held against the best peer at that budget, or the one named.
CLAIMS = [
    *(("lcbench", workers, ours, 1000, None) for workers in (1, 8) for ours in (150, 250, 333)),
    *(("lcbench", workers, ours, 1000, "ray_tpe_asha") for workers in (1, 8) for ours in (100, 150)),
    *(("taskset", 1, theirs // share, theirs, None) for theirs in (250, 500, 1000) for share in (1, 2)),
    *(("hpobench_mlp", 1, ours, 120, "optuna_tpe") for ours in (60, 120)),
]


def interval(runs: pd.Series) -> tuple[float, float]:
    """The mean over tasks of runs indexed by task and repeat, and half its 95% interval.

    The tasks are taken as fixed, so the interval is that of the searches' own randomness (Welch–Satterthwaite).
    """
    tasks = runs.groupby("task")
    shares, freedom = tasks.var() / tasks.size() / tasks.ngroups**2, tasks.size() - 1
    if freedom.min() < 1:
        return tasks.mean().mean(), np.nan
    quantile = stats.t.ppf(0.975, shares.sum() ** 2 / (shares**2 / freedom).sum()) if shares.any() else 0
    return tasks.mean().mean(), quantile * np.sqrt(shares.sum())


def shown(runs: pd.Series, sign: str = "") -> str:
    mean, half = interval(runs)
    return f"{mean:{sign}.2f}" + ("" if np.isnan(half) else f" ± {half:.2f}")


def means_table(runs: pd.Series) -> str:
    budgets = sorted(runs.index.unique("budget"))
    lines = [f"| Search | Repeats | {' | '.join(map(str, budgets))} |", "|---" * (len(budgets) + 2) + "|"]
    for search in (name for name in NAMES if name in runs):
        own = runs[search]
        cells = [shown(own[budget]) if budget in own else "" for budget in budgets]
        counts = own.groupby(["budget", "task"]).size()
        repeats = " to ".join(map(str, sorted({counts.min(), counts.max()})))
        lines.append(f"| {NAMES[search]} | {repeats} | {' | '.join(cells)} |")
    return "\n".join(lines)


def claims_table(scores: pd.Series) -> str:
    lines = ["| Suite | Workers | Ours at | Peer | At | Ours less the peer's, paired |", "|---" * 6 + "|"]
    for suite, workers, ours, theirs, named in CLAIMS:
        if (suite, workers, "ours", ours) not in scores or not any(
            (suite, workers, peer, theirs) in scores for peer in ([named] if named else list(NAMES)[1:])
        ):
            continue
        runs = scores[suite, workers]
        peers = runs.drop("ours").xs(theirs, level="budget").groupby(["search", "task"]).mean()
        peer = named or peers.groupby("search").mean().idxmax()
        gaps = (runs["ours", ours] - runs[peer, theirs]).dropna()
        lines.append(f"| {AXES[suite][0]} | {workers} | {ours} | {NAMES[peer]} | {theirs} | {shown(gaps, '+')} |")
    return "\n".join(lines)


def plot(scores: pd.Series, file: Path) -> None:
    suites = [suite for suite in AXES if (suite, 1) in scores]
    figure, lines = Figure((4.2 * len(suites), 4.2), layout="constrained"), {}
    for suite, axes in zip(suites, figure.subplots(1, len(suites), squeeze=False)[0], strict=True):
        runs = scores[suite, 1]
        for colour, search in ((f"C{index}", name) for index, name in enumerate(NAMES) if name in runs):
            budgets = runs[search].index.unique("budget")
            mean, half = np.array([interval(runs[search, budget]) for budget in budgets]).T
            (lines[NAMES[search]],) = axes.plot(budgets, mean, ".-", color=colour, lw=1 + 1.5 * (search == "ours"))
            axes.fill_between(budgets, mean - half, mean + half, color=colour, alpha=0.12, lw=0)
        axes.set(**dict(zip(("title", "xlabel", "ylabel"), AXES[suite], strict=True)), xscale="log")
        ticks = sorted(runs.index.unique("budget"))
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(file, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--plot", type=Path)
    given = parser.parse_args()
    rows = pd.concat(pd.read_json(file, lines=True, dtype={"task": str}) for file in given.results)
    scores = rows.set_index(["suite", "workers", "search", "budget", "task", "repeat"])["score"].sort_index()
    for (suite, workers), _ in scores.groupby(["suite", "workers"]):
        print(f"{AXES[suite][0]}, workers: {workers}\n\n{means_table(scores[suite, workers])}\n")
    print(claims_table(scores))
    if given.plot:
        plot(scores, given.plot)


if __name__ == "__main__":
    main()

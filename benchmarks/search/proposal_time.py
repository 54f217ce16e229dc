"""What the planner takes to propose a configuration with the default sampler, as a sweep on LCBench grows.

The sweep is filled by the random sampler, which is quicker. The model then makes the proposals that are timed.
"""

import argparse
import time

import numpy as np
from ours import begin, drive
from tasks import lcbench, names

from orchestrator.record.events import Limits, Proposed, Started
from orchestrator.search.planner import Planner

TIMED = 100


class TimedPlanner(Planner):
    seconds: list[float]

    def plan(self, now: float, workers: int = 1) -> list:
        began = time.perf_counter()
        events = super().plan(now, workers)
        if any(isinstance(event, Proposed) for event in events):
            self.seconds.append(time.perf_counter() - began)
        return events


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("known", type=int, nargs="*", default=[300, 10_000])
    print("| Configurations known | Mean | Slowest | First, as on continuing |\n|---|---|---|---|")
    for known in parser.parse_args().known:
        task = lcbench(names("lcbench", development=False)[0], 0)
        state = begin(task, 0, Limits(trials=known), sampler="random")
        drive(task, Planner(state), 1)
        state.definition = state.definition.model_copy(update={"sampler": "auto"})
        state.apply(Started(limits=Limits(trials=known + 1 + TIMED)))
        planner = TimedPlanner(state)
        planner.seconds = []
        drive(task, planner, 1)
        first, *others = 1000 * np.array(planner.seconds)
        print(f"| {known:,} | {np.mean(others):.0f} ms | {max(others):.0f} ms | {first:.0f} ms |")


if __name__ == "__main__":
    main()

"""Order the configurations that have been trained to the end."""

import math
from statistics import fmean

from orchestrator.record.state import State
from orchestrator.record.trials import Trial


def ranked(state: State) -> list[Trial]:
    """Best first, by the mean over the search's seeds less its standard error.

    When a limit leaves some with fewer seeds than others, one lucky seed then does not outrank a steady mean.
    """
    seeds = range(state.definition.seeds)
    found = [(trial, list(trial.scores(seeds).values())) for trial in state.trials if not trial.fault]
    found = [(trial, scores) for trial, scores in found if scores]
    # hypot, because squaring a score of 1e200 from a training that is blowing up would overflow.
    deviation = math.hypot(*(score - fmean(scores) for _, scores in found for score in scores))
    noise = deviation / math.sqrt(max(1, sum(len(scores) - 1 for _, scores in found)))
    if len({len(scores) for _, scores in found}) == 1:
        noise = 0.0
    found.sort(key=lambda each: (noise / math.sqrt(len(each[1])) - fmean(each[1]), -fmean(each[1])))
    return [trial for trial, _ in found]

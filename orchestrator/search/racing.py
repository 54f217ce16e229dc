"""Who gets another seed: contenders, for as long as noise could change the winner."""

import math
from collections.abc import Callable, Iterator, Sequence

from orchestrator.record.trials import Trial
from orchestrator.search.ladder import LEADERS, MOST_CONTENDERS
from orchestrator.search.ranking import Ranking, rank
from orchestrator.search.standings import Standings
from orchestrator.search.steps import Step, missing

_MOST_RANKED = 40
_COMPLETE_PER_CONTENDER = 8

Estimator = Callable[[Sequence[Trial]], list[float] | None]


def ranking(standings: Standings) -> Ranking:
    """Of the complete trials, those that are best on the first seed and those that have had others."""
    best = [number for _, number in standings.rungs[-1].ranked[:_MOST_RANKED]]
    return rank(standings.state.trials[number] for number in sorted({*best, *standings.reseeded}))


def most_contenders(standings: Standings) -> int:
    return max(LEADERS, min(MOST_CONTENDERS, len(standings.rungs[-1].ranked) // _COMPLETE_PER_CONTENDER))


def further_seeds(standings: Standings, estimate: Estimator) -> Iterator[Step]:
    """Every contender's second seed before anyone's third."""
    definition, trials = standings.state.definition, _contenders(standings, estimate)
    for replicate in range(1, definition.seeds):
        for trial in trials:
            yield from missing(trial, [replicate], definition.folds)


def _contenders(standings: Standings, estimate: Estimator) -> list[Trial]:
    """The leader and those within a standard error of it. Where they are too many, the model picks among them."""
    ranked = ranking(standings)
    leader = ranked.estimates[0]
    close = [
        each.trial
        for each in ranked.estimates
        if each is leader
        or ranked.noise is None
        or leader.mean - each.mean < math.hypot(ranked.error(leader), ranked.error(each))
    ]
    # Until the noise is known, the two best measure it.
    most = 2 if ranked.noise is None else most_contenders(standings)
    if len(close) > most and ranked.noise and (worth := estimate(close)):
        close = [close[index] for index in sorted(range(len(close)), key=lambda index: -worth[index])]
    racing = {each.trial for each in ranked.estimates if each.trial.id in standings.reseeded}
    joining = [trial for trial in close if trial not in racing][: max(0, most - len(racing))]
    return [trial for trial in close if trial in racing or trial in joining or trial is leader.trial]

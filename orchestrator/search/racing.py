"""Who gets another seed: contenders, for as long as noise could change the winner."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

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
    going_on = [trial for trial in close if trial in racing or trial in joining or trial is leader.trial]
    return going_on + (_challenger(ranked, racing) if len(racing) < 2 * most_contenders(standings) else [])


def _challenger(ranked: Ranking, racing: set[Trial]) -> list[Trial]:
    """The best of the others, if the leader's own mean has fallen a standard error below its one score.

    When every contender falls on a later seed, either that seed is unkind to all or they were all lucky on the first.
    """
    leader = ranked.estimates[0]
    other = next((each for each in ranked.estimates if each.trial not in racing), None)
    if other is None or other is leader or any(len(trial.searched) < 2 for trial in racing):
        return []
    unadjusted = fmean(leader.trial.scores(range(leader.trial.definition.seeds)).values())
    return [other.trial] if other.mean - unadjusted > ranked.error(leader) else []

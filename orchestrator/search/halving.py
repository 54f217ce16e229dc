"""Who gets more epochs or folds, and who is out of the running."""

from collections.abc import Iterator

from orchestrator.record.trials import Trial
from orchestrator.search.ladder import LEADERS, MOST_CONTENDERS, REDUCTION, fewest_promoted
from orchestrator.search.standings import Standings
from orchestrator.search.steps import Step, missing

_MOST_KEPT = 40  # checkpoints at one level


def climb(standings: Standings, trial: Trial) -> Iterator[Step]:
    """To its next level."""
    if (height := standings.height(trial)) < len(standings.levels):
        level = standings.levels[height]
        yield from missing(trial, [0], level.folds, level.epochs)


def under_way(standings: Standings) -> Iterator[Step]:
    """The other folds of a promotion, and trials that are to be tried again or were proposed just before a crash."""
    for number in sorted(standings.climbing):
        yield from climb(standings, standings.state.trials[number])


def promotions(standings: Standings) -> Iterator[Step]:
    """Each level sends up one in three, always the best that waits. The highest levels go first.

    It is a quota and not a bar: a sampler that keeps improving would put most of its proposals in the top third.
    """
    for level in reversed(range(len(standings.levels) - 1)):
        rung = standings.rungs[level]
        if rung.promoted + 1 <= (rung.promoted + rung.stopped) / REDUCTION and (trial := standings.next_up(level)):
            yield from climb(standings, trial)


def last_promotions(standings: Standings, level: int) -> Iterator[Step]:
    """With no more trials to come: those of a level's best few that still wait there."""
    for trial in standings.best(level, fewest_promoted(standings.levels, level)):
        if standings.height(trial) == level + 1:
            yield from climb(standings, trial)


def leaders(standings: Standings) -> list[Trial]:
    """The best of those that have got furthest."""
    found: dict[int, Trial] = {}
    for level in reversed(range(len(standings.levels))):
        if len(found) < LEADERS:
            found |= {trial.id: trial for trial in standings.best(level, LEADERS)}
    return list(found.values())[:LEADERS]


def outrun(standings: Standings) -> list[int]:
    """Trials so far behind at their level that no promotion or seed will come to them."""
    state, found = standings.state, []
    busy = {job.trial for job in state.open.values()} | ({state.chosen.trial} if state.chosen else set())
    for level, rung in enumerate(standings.rungs):
        fewest = MOST_CONTENDERS if rung is standings.rungs[-1] else fewest_promoted(standings.levels, level) + 1
        if len(rung.ranked) > fewest:
            bar = rung.ranked[max(fewest, len(rung.ranked) // 2)]
            found += [place[1] for index, place in enumerate(rung.waiting) if place >= bar or index >= _MOST_KEPT]
    # A trial with further seeds is ranked by their mean, which its place here does not show.
    alone = (number for number in found if all(seed == 0 for seed, _ in state.trials[number].trainings))
    return [number for number in alone if number not in busy]

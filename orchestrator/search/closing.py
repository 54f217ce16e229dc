"""The end of a search: what is held back for it, and how that is spent."""

from collections.abc import Iterator

from orchestrator.search import halving, racing
from orchestrator.search.allowance import Allowance
from orchestrator.search.standings import Standings
from orchestrator.search.steps import Step

_FOR_LEADERS, _FOR_SEEDS = 0.4, 0.2  # the largest shares of a limit that are held back


def reserve(standings: Standings, allowance: Allowance) -> tuple[float, float]:
    """The epochs of the longest training that the close will need, and all of its epochs."""
    state, whole = standings.state, allowance.to_finish(None)
    if not (state.limits.budget or state.limits.seconds):
        return 0, 0
    longest = climbs = seeds = 0.0
    if len(standings.levels) > 1:
        leaders = halving.leaders(standings)
        owed = allowance.to_finish(leaders[0] if leaders else None)
        # A newcomer may yet take the lead, and will then have the whole way to go.
        wanted = max(whole, sum(map(allowance.to_finish, leaders)))
        climbs = max(owed, min(wanted, _FOR_LEADERS * allowance.whole))
        longest = min(climbs, whole) / state.definition.folds
    if state.definition.seeds > 1 and racing.ranking(standings).noise != 0:
        each = (state.definition.seeds - 1) * whole
        seeds = min(racing.most_contenders(standings) * each, _FOR_SEEDS * allowance.whole)
        seeds *= seeds >= whole / 2
        longest += min(seeds, allowance.full_length)
    return longest, climbs + seeds


def closing_steps(standings: Standings, allowance: Allowance, estimate: racing.Estimator) -> Iterator[Step]:
    """With no more trials to come, each level sends its best up once its results are in, and then contenders race."""
    state, top = standings.state, len(standings.levels) - 1
    searching = [job for job in state.open.values() if job.purpose == "search"]
    lowest = min((standings.height(state.trials[job.trial]) for job in searching), default=top + 1)
    leaders, has_result = halving.leaders(standings), bool(standings.rungs[top].ranked)
    owed = allowance.to_finish(leaders[0]) if leaders and not has_result else 0

    def can_finish(step: Step) -> bool:
        """It cannot win otherwise."""
        costs = [allowance.cost(step.trial, step.replicate, fold, None) for fold in range(state.definition.folds)]
        beside_leader = allowance.cost_of(step) + owed * (step.trial not in leaders[:1])
        return allowance.fits(max(sum(costs), beside_leader), in_a_row=max(costs))

    if leaders:
        yield from filter(can_finish, halving.under_way(standings))
    for level in range(min(lowest, top)):
        yield from filter(can_finish, halving.last_promotions(standings, level))
    if not has_result:  # however small the limits, one configuration is trained to the end
        if leaders and all(job.trial == leaders[0].id for job in searching):
            yield from halving.climb(standings, leaders[0])
        elif not searching:
            yield from halving.under_way(standings)
    elif lowest >= top and state.definition.seeds > 1:
        yield from filter(can_finish, racing.further_seeds(standings, estimate))

"""Whether early scores foretell late ones, and so how far a new trial should go before it is judged."""

import numpy as np

from orchestrator.search.standings import Standings

_FEWEST_COMPARED, _MOST_COMPARED = 5, 30
_LEAST_AGREEMENT = 0.3  # Kendall's tau
_DEAREST = 1 / 15  # of the epochs spent so far, for one new trial: a few dear trials would explore too little


def first_trusted(standings: Standings) -> int:
    """The lowest level that orders the latest trials as the highest level with enough results does."""
    known = [level for level, rung in enumerate(standings.rungs) if len(rung.ranked) >= _FEWEST_COMPARED]
    if len(known) < 2:
        return 0
    latest = sorted(number for _, number in standings.rungs[known[-1]].ranked)[-_MOST_COMPARED:]
    promises = np.array([standings.promises(number)[: len(known)] for number in latest])
    orders = (promises[:, None] > promises).astype(int) - (promises[:, None] < promises)
    late = orders[..., -1]
    agreement = np.einsum("ijk,ij->k", orders, late) / max(1, np.count_nonzero(late))
    trusted = next((level for level in known if agreement[level] >= _LEAST_AGREEMENT), 0)
    state = standings.state
    affordable = sum(level.effort(state.definition) <= _DEAREST * state.spent for level in standings.levels[1:])
    return min(trusted, affordable)

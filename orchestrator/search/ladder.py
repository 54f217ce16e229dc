"""The levels of effort that a configuration climbs on its first seed: more epochs, then every fold."""

from dataclasses import dataclass

from orchestrator.record.events import Definition
from orchestrator.record.trials import Trial

REDUCTION = 3
LEADERS = 3  # trained to the end and on every seed
FINALISTS = 2  # retrained on fresh seeds


@dataclass(frozen=True)
class Level:
    epochs: int | None  # None is a full training
    folds: int


def ladder(definition: Definition, first_rung: int) -> list[Level]:
    top = Level(None, definition.folds)
    if not definition.prune:
        return [top]
    levels = [top] if definition.folds == 1 else [Level(None, 1), top]
    epochs = (definition.epochs or 0) / REDUCTION
    while epochs >= max(1, first_rung):
        levels.insert(0, Level(round(epochs), 1))
        epochs /= REDUCTION
    return levels


def fewest_promoted(levels: list[Level], level: int) -> int:
    """From a level, in a small sweep: a few more from the lower ones, where scores say least and epochs cost least."""
    return LEADERS + len(levels) - 2 - level


class Standings:
    """Each trial's scores at the levels that it has reached, worked out again only when it has changed."""

    def __init__(self, levels: list[Level]) -> None:
        self.levels = levels
        self._known: dict[int, tuple[int, list[float]]] = {}

    def __call__(self, trial: Trial) -> list[float]:
        revision, scores = self._known.get(trial.id, (-1, []))
        if revision != trial.revision:
            scores = []
            for level in self.levels:
                if (score := trial.score(level.epochs, level.folds)) is None:
                    break
                scores.append(score)
            self._known[trial.id] = trial.revision, scores
        return scores

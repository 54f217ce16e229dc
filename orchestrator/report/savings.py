"""What the search saved, against training every configuration to the end on every seed with nothing shared."""

from orchestrator.record.state import State


def savings(state: State) -> dict[str, float]:
    definition, pruning, seeds = state.definition, 0, 0
    for trial in state.trials:
        if trial.fault or not trial.trainings:
            continue
        ended = [len(each.best) for each in trial.trainings.values() if each.outcome == "complete"]
        length = max(ended, default=definition.epochs or 1)
        for replicate in range(definition.seeds):
            for fold in range(definition.folds):
                training = trial.trainings.get((replicate, fold))
                if training is None or training.outcome != "complete":
                    left = length - len(training.best if training else ())
                    pruning, seeds = pruning + left * (replicate == 0), seeds + left * (replicate > 0)
    return {
        "pruning_epochs": pruning,
        "seed_epochs": seeds,
        "stage_epochs": state.stages.epochs_saved,
        "stage_seconds": round(state.stages.seconds_saved, 3),
        "stage_reuses": state.stages.reused,
    }

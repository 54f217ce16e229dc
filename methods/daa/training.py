"""One training of any variant."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from sklearn.preprocessing import StandardScaler

from orchestrator.evaluation import score

from ..common.loop import fit
from . import METRICS
from .bag import Lesson
from .checks import require_suitable
from .fields import read_fields, reading
from .layers import dictionaries
from .parameters import DAA
from .prediction import predict, scaled
from .rvm import fit_rvm
from .simplex import project
from .subsets import balanced_subsets
from .variants import VARIANTS

if TYPE_CHECKING:
    from orchestrator.trial import Params, Run


def train(params: Params, run: Run) -> None:
    settings, target = DAA(**params), run.train.target
    classifier = VARIANTS[settings.variant].classifier
    require_suitable(settings, run.train)
    state = reading(run.train)
    features = [read_fields(state, part.inputs) for part in (run.train, run.validation)]
    if settings.layers:
        state["dictionary"] = atoms = dictionaries(run, features[0], settings)[-1]
        features = [run.stage(project, seeded=False, points=fields, atoms=atoms) for fields in features]
    if settings.standardise or classifier == "rvm":
        scaler = StandardScaler().fit(features[0])
        state |= {"feature_centre": scaler.mean_, "feature_scale": scaler.scale_}
    training, validation = (scaled(state, each) for each in features)

    if classifier == "rvm":
        state |= run.stage(fit_rvm, seeded=False, features=training, target=target, width=settings.kernel_width)
        run.keep(state)
        run.report(score(run.validation.target, predict(params, state, run.validation.inputs, run.device), METRICS))
        return

    subsets = balanced_subsets(target, settings.members, np.random.default_rng(run.seed))
    lesson = Lesson(training, target, subsets, settings, run.device)
    run.keep(state | lesson.bag.state_dict())  # these tensors are the bag's own, and so follow its training
    fit(
        run,
        (lesson.bag, lesson.optimizer),
        lesson.step,
        lambda: score(run.validation.target, lesson.bag.vote(validation), METRICS),
        rows=lesson.rows,
        batch_size=lesson.batch_size,
    )

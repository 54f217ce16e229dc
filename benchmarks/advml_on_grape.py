"""AdvML's default sweep on the GRAPE fundus photographs, beside logistic regression on the same split.

    python benchmarks/advml_on_grape.py [SPLIT_SEED ...]

The baseline reads 16 × 16 colour pixels, standardised. Like AdvML, it is tuned on validation and tested once.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from orchestrator import optimize
from orchestrator.data import Input, Part, load_cohort
from orchestrator.data.needs import Needs
from orchestrator.evaluation import score, summarise

STRENGTHS = (0.001, 0.01, 0.1, 1, 10)


def pixels(part: Part) -> np.ndarray:
    images = (Image.fromarray(image.transpose(1, 2, 0)).resize((16, 16)) for image in part.inputs["image"])
    return np.stack([np.asarray(image).ravel() for image in images])


def compare(data: Path, split_seed: int) -> str:
    result = optimize("advml", data=data, split_seed=split_seed)
    with tempfile.TemporaryDirectory() as cache:
        needs = Needs(inputs={"image": Input(kinds=("image",))})
        cohort = load_cohort(data, needs, cache=Path(cache), split_seed=0, assignments=result.summary["split"])
        train, validation = cohort.development.parts()
        test = cohort.sealed.part(cohort.development)
        assert np.array_equal(test.row, np.load(result.folder / "test_predictions.npz")["row"])
        models = [
            make_pipeline(StandardScaler(), LogisticRegression(C=c, max_iter=5000)).fit(pixels(train), train.target)
            for c in STRENGTHS
        ]
        scores = [score(validation.target, model.predict_proba(pixels(validation)))["auc"] for model in models]
        predicted = models[np.argmax(scores)].predict_proba(pixels(test))
        linear = summarise(test.target, [predicted], test.subject, ["auc"], seed=0)["auc"]
    ours, chosen = result.best.test["auc"], result.best.validation
    cells = [
        str(split_seed),
        f"{chosen['mean']:.3f} ± {chosen['sd']:.3f}",
        "{mean:.3f} ± {sd:.3f} ({low:.2f} to {high:.2f})".format(**ours),
        f"{max(scores):.3f}",
        "{mean:.3f} ({low:.2f} to {high:.2f})".format(**linear),
        f"{result.summary['seconds']:.0f} s",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    data = Path(os.environ["ORCHESTRATOR_REFERENCE_DATA"], "data", "grape", "data.yaml")
    print("| Split seed | AdvML, validation | AdvML, test | Logistic, validation | Logistic, test | Sweep |")
    print("|---|---|---|---|---|---|")
    for split_seed in sys.argv[1:] or ["0"]:
        print(compare(data, int(split_seed)), flush=True)


if __name__ == "__main__":
    main()

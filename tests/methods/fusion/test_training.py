import numpy as np
import pytest
import torch
from sklearn.metrics import roc_curve

from orchestrator.errors import InputError
from orchestrator_methods.fusion import METHOD
from orchestrator_methods.fusion.base_model import first_division
from orchestrator_methods.fusion.design import design_for
from orchestrator_methods.fusion.parameters import Fusion

BOTH = {"image": (("lso",), 1, (16, 16)), "volume": (("structure", "flow"), 2, (8, 8, 8))}


@pytest.mark.parametrize(
    ("variant", "reads"),
    [
        ("single_lso", {"image": BOTH["image"]}),
        ("single_flow", {"volume": (("flow",), 1, (8, 8, 8))}),
        ("single_structure", {"volume": (("structure",), 1, (8, 8, 8))}),
        ("single_3d", {"volume": BOTH["volume"]}),
        ("early", BOTH | {"image": (("lso",), 1, (8, 8))}),
        ("challenge_baseline", BOTH),
        ("hierarchical", BOTH),
    ],
)
def test_what_each_variant_reads(data, params, variant, reads):
    _, design = design_for(Fusion(**params, variant=variant), data.parts()[0])
    assert {kind: (each.names, each.channels, each.size) for kind, each in design.stacks.items()} == reads


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"variant": "single_flwo"}, "Did you mean 'single_flow'"),
        ({"backbone": "resnet5"}, "Unknown backbone"),
        ({"image_size": 8}, r"at least \[9, 9\]"),
    ],
)
def test_check_refuses_parameters_that_do_not_suit(data, params, changes, message):
    with pytest.raises(InputError, match=message):
        METHOD.check(params | changes, data.parts()[0])


def test_check_refuses_data_that_does_not_suit(cohort_of, scans, params):
    volumes_only = cohort_of({"flow": scans["flow"]}).parts()[0]
    assert "flow at 8×8×8" in METHOD.check(params | {"variant": "single_3d"}, volumes_only)
    with pytest.raises(InputError, match=r"kind `image`.*single_3d"):
        METHOD.check(params, volumes_only)
    with pytest.raises(InputError, match=r"'age' has rows of shape \(2,\)"):
        METHOD.check(params, cohort_of(scans | {"age": np.ones((32, 2))}).parts()[0])
    with pytest.raises(InputError, match="too few"):
        METHOD.check(params | {"variant": "hierarchical_finetuned"}, cohort_of(scans, validating=15).parts()[0])


def test_the_exported_model_decides_at_validations_youden_threshold(train, data, params):
    trained, validation = train(METHOD, data, params, epochs=2), data.parts()[1]
    reordered = dict(reversed(list(validation.inputs.items())))
    predicted, best = (
        METHOD.predict(params, trained.selected, reordered, "cpu"),
        max(trained.curve, key=lambda e: e["auc"]),
    )
    false_alarms, hits, _ = roc_curve(validation.target, predicted.probabilities[:, 1])
    assert best["recall"] + best["specificity"] - 1 == pytest.approx((hits - false_alarms).max())
    assert predicted.classes[validation.target == 1].mean() == best["recall"]

    one_row = {name: values[3:4] for name, values in reordered.items()}
    assert METHOD.predict(params, trained.selected, one_row, "cpu").classes == predicted.classes[3]
    with pytest.raises(InputError, match="volumes named structure, flow"):
        METHOD.predict(params, trained.selected, {"lso": reordered["lso"], "flow": reordered["flow"]}, "cpu")


def test_no_weight_of_a_finetuned_ensemble_depends_on_a_validation_row(train, cohort_of, scans, data, params):
    params |= {"variant": "hierarchical_ensemble", "second_backbone": "resnet_tiny", "base_epochs": 3}
    altered = {name: np.concatenate([values[:20], 255 - values[20:]]) for name, values in scans.items()}
    other = cohort_of(altered, target=(0, 1) * 10 + (1, 1, 0, 0) * 3)
    first, second = (dict(train(METHOD, each, params, epochs=1).selected) for each in (data, other))
    assert first.pop("threshold") != second.pop("threshold")
    assert first.pop("_extra_state") == second.pop("_extra_state")
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_the_first_division_is_by_subject(data):
    part = data.parts()[0]
    learning, judging = first_division(part, seed=0)
    assert (len(learning), len(judging)) == (16, 4)
    assert set(part.subject[learning]).isdisjoint(part.subject[judging])


def test_finetuning_and_ensembles_share_one_base_model(train, data, params):
    def base_models(**changes):
        stages = train(METHOD, data, params | {"base_epochs": 2} | changes, epochs=1).ended.stages
        return [(use.computed, use.epochs) for use in stages if use.name == "train_base_model"]

    assert base_models(variant="hierarchical_finetuned") == [(True, 2)]
    assert base_models(variant="hierarchical_ensemble", finetune_rate=0.5) == [(False, 2), (True, 2)]


def test_finetuning_starts_from_the_base_model(train, data, params, monkeypatch):
    made = []
    monkeypatch.setattr(
        "orchestrator.trial.Run.stage",
        lambda run, function, seeded=True, **arguments: made.append(function(**arguments)) or made[-1],
    )
    trained = train(METHOD, data, params | {"variant": "hierarchical_finetuned", "finetune_rate": 1e-6}, epochs=1)
    weights, loss = made[-1]
    np.testing.assert_allclose(trained.selected["members.0.head.weight"], weights["head.weight"], atol=1e-6)
    assert trained.curve[0]["base_loss"] == loss


@pytest.mark.parametrize("variant", ["single_2d", "hierarchical_finetuned"])
def test_a_runaway_training_is_reported_as_diverged(train, data, params, variant):
    assert train(METHOD, data, params | {"variant": variant, "lr": 1e30}, epochs=2).ended.outcome == "diverged"

import pytest

from orchestrator.documents import read_yaml
from orchestrator.space import parse_space
from orchestrator_methods.advml import METHOD
from orchestrator_methods.advml.variants import VARIANTS


def space_of(name, variant):
    return parse_space(read_yaml(METHOD.spaces[name].file), name).fix({"variant": variant})


def unused_by(variant):
    uses = {
        "gamma": variant.focal,
        "w_ent": variant.entropy,
        "alpha": variant.coupled,
        **dict.fromkeys(["w_adv", "tau"], variant.gan),
        **dict.fromkeys(["temperature", "w_kd"], variant.scheme not in ("alone", "dml")),
        **dict.fromkeys(["teacher_epochs", "teacher_batch_size"], variant.scheme == "distil"),
    }
    return {name for name, used in uses.items() if not used}


@pytest.mark.parametrize("name", METHOD.spaces)
def test_a_space_gives_each_variant_valid_values_of_only_what_it_uses(name):
    for variant, row in VARIANTS.items():
        space = space_of(name, variant)
        assert unused_by(row).isdisjoint(space.possible), variant
        first = space.build(lambda axis, dimension: dimension.coordinate(0))
        assert METHOD.complete(first.params)["variant"] == variant


@pytest.mark.parametrize("name", ["quick", "default"])
def test_the_small_spaces_search_the_papers_parameters(name):
    assert {"gamma", "temperature", "w_kd", "w_adv", "alpha", "weight_decay"} <= set(space_of(name, "advml").searched)


@pytest.mark.parametrize(
    ("variant", "grid", "epochs"),
    [("advml", 6, 10), ("base_ce", 3, 20), ("kd_ms", 9, 20), ("dml_ss", 3, 20), ("kdcl_mean_ms", 18, 20)],
)
def test_the_papers_grid_and_its_chosen_point(variant, grid, epochs):
    assert space_of("paper", variant).size == grid <= METHOD.spaces["paper"].trials
    assert space_of("published", variant).size == 1
    assert [METHOD.spaces[name].epochs({"variant": variant}) for name in ("paper", "published")] == [epochs] * 2


def test_the_quick_space_learns_the_simulated_cohort(train, cohort):
    params, epochs = space_of("quick", "advml").fixed, METHOD.spaces["quick"].epochs({})
    curve = train(METHOD, cohort.development, params, epochs=epochs).curve
    assert max(epoch["auc"] for epoch in curve) > 0.8

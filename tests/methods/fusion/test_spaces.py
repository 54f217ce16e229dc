import pytest

from orchestrator.documents import read_yaml
from orchestrator.space import parse_space
from orchestrator_methods.fusion import METHOD
from orchestrator_methods.fusion.variants import VARIANTS, variant_names


def space_of(name, variant):
    return parse_space(read_yaml(METHOD.spaces[name].file), name).fix({"variant": variant})


def first_of(space):
    return space.build(lambda _, dimension: dimension.first_guess or dimension.coordinate(0)).params


@pytest.fixture(scope="module")
def simulated(load, tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    METHOD.simulate(folder)
    return load(METHOD, folder / "data.yaml").development


@pytest.mark.parametrize("name", METHOD.spaces)
def test_a_space_gives_each_variant_valid_values_of_only_what_it_uses(name):
    for variant in variant_names(["flow"]):
        space, row = space_of(name, variant), VARIANTS.get(variant, VARIANTS["single_3d"])
        uses = {
            "conversion": row.third_branch,
            "second_backbone": row.ensemble,
            **dict.fromkeys(["base_epochs", "finetune_rate"], row.finetuned),
        }
        assert all(used or key not in space.possible for key, used in uses.items()), variant
        assert METHOD.complete(first_of(space))["variant"] == variant


def test_the_papers_grid_and_its_chosen_point(simulated):
    assert space_of("paper", "early").size == METHOD.spaces["paper"].trials == 6
    assert space_of("published", "hierarchical").size == 1
    described = METHOD.check(first_of(space_of("published", "hierarchical")), simulated.parts()[0])
    assert "resnet50 on fundus at 448×448 and oct at 256×224×164, 3 classes" in described


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "backbone"),
    [
        *((variant, None) for variant in VARIANTS),
        *(("hierarchical", each) for each in read_yaml(METHOD.spaces["paper"].file)["backbone"]),
    ],
)
def test_the_paper_space_builds_at_the_papers_sizes(simulated, variant, backbone):
    described = METHOD.check(first_of(space_of("paper", variant)) | {"backbone": backbone}, simulated.parts()[0])
    assert described.startswith(f"{variant}: {backbone or VARIANTS[variant].backbone}")
    assert "at 448×448" in described or "at 256×224×164" in described


def test_fusion_learns_more_of_the_simulated_cohort_than_the_photograph_holds(train, simulated):
    def best(variant):
        curve = train(
            METHOD, simulated, first_of(space_of("quick", variant)), epochs=METHOD.spaces["quick"].epochs({})
        ).curve
        return max(epoch["auc"] for epoch in curve)

    assert best("hierarchical") > max(0.85, best("single_2d") + 0.05)

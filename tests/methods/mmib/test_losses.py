import math

import pytest
import torch

from orchestrator_methods.mmib.losses import classification_loss, kl, total_loss
from orchestrator_methods.mmib.networks import Code, build
from orchestrator_methods.mmib.parameters import MMIB
from orchestrator_methods.mmib.variants import Variant

VIEWS = ("a", "b", "c")
TARGET = torch.tensor([0, 1, 1, 0, 1])


@pytest.fixture
def network(params):
    def network(*, bottleneck=True, **changes):
        torch.manual_seed(0)
        return build(MMIB(**params | changes), Variant(VIEWS, bottleneck))

    return network


@pytest.fixture
def views():
    return [torch.rand(len(TARGET), channels, 16, 16) for channels in (1, 3, 1)]


def terms(model, views, lambdas=(0.3, 0.3, 0.3), reduction="sum"):
    torch.manual_seed(1)
    return total_loss(model.heads, model.backbones(views), TARGET, dict(zip("abcd", lambdas, strict=False)), reduction)


@pytest.mark.parametrize(("mu", "reduction", "expected"), [(0, "sum", 0), (1, "sum", 72), (1, "mean", 0.5)])
def test_kl_at_unit_spread(mu, reduction, expected):
    ones = torch.ones(3, 144)
    assert kl(Code(mu * ones, ones, ones.log()), reduction).item() == expected


def test_a_raw_output_of_zero():
    code = Code.of(torch.zeros(2, 2))
    assert code.sigma[0].item() == pytest.approx(0.00671535)
    assert kl(code).item() == pytest.approx(4.503382)


def test_a_spread_that_rounds_to_zero_has_a_finite_kl_that_widens_it():
    outputs = torch.tensor([[0.0, -500.0]], requires_grad=True)
    (term := kl(Code.of(outputs))).backward()
    assert (term.item(), outputs.grad.tolist()) == (504.5, [[0, -1]])


def test_draws_have_the_codes_mean_and_standard_deviation():
    torch.manual_seed(0)
    drawn = Code.of(torch.tensor([3, 5 + math.log(math.expm1(2))]).expand(20_000, 2)).draw(noisy=True)
    assert (drawn.mean().item(), drawn.std().item()) == pytest.approx((3, 2), abs=0.05)


def test_the_loss_is_linear_in_each_lambda(network, views):
    model = network()
    free = terms(model, views, (0, 0, 0))
    torch.manual_seed(1)
    features = model.backbones(views)
    logits = model.heads.prediction(features), model.heads.bottleneck(features)[0]
    torch.testing.assert_close(free["loss"], sum(classification_loss(each, TARGET) for each in logits))
    for view, lambdas in zip(VIEWS, (2 * torch.eye(3)).tolist(), strict=True):
        torch.testing.assert_close(terms(model, views, lambdas)["loss"], free["loss"] + 2 * free[f"kl_{view}"])


@pytest.mark.parametrize("count", [2, 4])
def test_there_must_be_a_lambda_for_each_view(network, views, count):
    with pytest.raises(ValueError, match="zip"):
        terms(network(), views, [0.3] * count)


@pytest.mark.parametrize(
    ("term", "reached"),
    [
        ("loss_cls", ("backbones.", "heads.prediction.")),
        ("loss_ib", ("backbones.", "heads.bottleneck.")),
        ("kl_b", ("backbones.each.1.", "heads.bottleneck.encoders.1.")),
    ],
)
def test_what_each_term_gives_gradients_to(network, views, term, reached):
    model = network()
    terms(model, views)[term].backward()
    given = {name: each.grad is not None for name, each in model.named_parameters()}
    assert given == {name: name.startswith(reached) for name in given}


def test_the_bottleneck_leaves_predictions_alone(network, views):
    with_it, without = network().eval(), network(bottleneck=False).eval()
    assert not without.load_state_dict(with_it.state_dict(), strict=False).missing_keys
    assert torch.equal(with_it(views), with_it(views))
    assert torch.equal(with_it(views), without(views))


def test_the_joint_head_predicts_from_the_means(network, views):
    model = network(head="joint").eval()
    path, features = model.heads.bottleneck, model.backbones(views)
    joined = torch.cat([encoder(f)[:, :4] for encoder, f in zip(path.encoders, features, strict=True)], 1)
    assert torch.equal(model(views), path.label(path.joint(joined)[:, :4])[:, 0])


@pytest.mark.parametrize("shared", [False, True])
def test_shapes(network, views, shared):
    model = network(shared=shared, K=7)
    _, codes = model.heads.bottleneck(model.backbones(views))
    assert [(code.mu.shape, code.sigma.shape) for code in codes] == [((5, 7), (5, 7))] * 3
    assert model.heads.bottleneck.joint[0].in_features == 3 * 7
    assert model(views).shape == (5,)
    assert len(model.backbones.each) == (1 if shared else 3)

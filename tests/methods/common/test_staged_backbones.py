import pytest
import torch

from orchestrator.errors import InputError
from orchestrator_methods.common.staged_backbones import StagedBackbone


@pytest.mark.parametrize(
    ("name", "weights"),
    [("resnet34", 21_284_672), ("resnet50", 23_508_032), ("densenet121", 6_953_856)],
)
def test_the_2d_backbones_have_the_standard_number_of_weights(name, weights):
    with torch.device("meta"):
        assert sum(each.numel() for each in StagedBackbone(name, dims=2, channels=3).parameters()) == weights


@pytest.mark.parametrize(
    ("name", "size", "sides"),
    [
        ("resnet_tiny", (25, 36), [(7, 9), (4, 5), (2, 3), (1, 2)]),
        ("resnet_tiny", (3, 9, 25), [(1, 3, 7), (1, 2, 4), (1, 1, 2), (1, 1, 1)]),
        ("densenet_tiny", (3, 9, 44), [(8, 8, 11), (4, 4, 5), (2, 2, 2), (1, 1, 1)]),  # short axes are padded
    ],
)
def test_map_shapes_are_those_of_a_real_batch_and_reading_them_changes_nothing(name, size, sides):
    backbone = StagedBackbone(name, dims=len(size), channels=2)
    before = {key: each.clone() for key, each in backbone.state_dict().items()}
    shapes = backbone.map_shapes(size)
    torch.testing.assert_close(backbone.state_dict(), before)
    assert backbone.training
    assert [shape[1:] for shape in shapes] == sides
    assert shapes == [each.shape[1:] for each in backbone(torch.rand(2, 2, *size))]


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'densenet121'"):
        StagedBackbone("densenet-121", dims=3, channels=1)

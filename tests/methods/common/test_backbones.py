import pytest
import torch

from orchestrator.errors import InputError
from orchestrator_methods.common.backbones import Backbone


@pytest.mark.parametrize(
    ("name", "features"), [("resnet_tiny", 32), ("resnet18", 512), ("mobilenetv3_small_050", 1024)]
)
def test_a_backbone_gives_as_many_features_as_it_declares(name, features):
    with torch.device("meta"):
        backbone = Backbone(name)
        assert backbone(torch.empty(2, 3, 64, 64)).shape == (2, features)
    assert backbone.features == features


@pytest.mark.parametrize(
    ("name", "pretrained", "message"),
    [("ResNet-18", False, "Did you mean 'resnet18'"), ("resnet_tiny", True, "no pretrained weights")],
)
def test_a_backbone_that_cannot_be_had_is_bad_input(name, pretrained, message):
    with pytest.raises(InputError, match=message):
        Backbone(name, pretrained=pretrained)

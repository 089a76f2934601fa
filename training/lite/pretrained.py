"""The encoder's ImageNet weights, for building a network from scratch."""

from torch import Tensor, nn

from ...core.models.norm_fusion import fuse_batch_norms_
from ..dependencies import create_pretrained_model

BACKBONE_MODEL = "mobilenetv3_large_100.ra_in1k"


def download_backbone_weights() -> dict[str, Tensor]:
    return fuse_backbone_weights(create_pretrained_model(BACKBONE_MODEL, features_only=True))


def fuse_backbone_weights(backbone: nn.Module) -> dict[str, Tensor]:
    fuse_batch_norms_(backbone)
    return backbone.state_dict()

"""The paper's frozen MobileNetV3-Large encoder, up to stride 16."""

from itertools import islice

import torch
from torch import Tensor, nn

from ..backbones.mobilenet import MobileNet
from ..color.spaces import normalize_for_imagenet

STAGE_COUNT = 5


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = MobileNet()
        del self.backbone.blocks[STAGE_COUNT:]

    def forward(self, image: Tensor) -> list[Tensor]:
        return extract_stages(self.backbone, image)


@torch.no_grad()
def extract_stages(
    backbone: MobileNet, image: Tensor, stage_count: int = STAGE_COUNT
) -> list[Tensor]:
    """Return each stage's features of `image`. The first five have strides 2, 4, 8, 16 and 16."""
    pixels = normalize_for_imagenet(image).to(backbone.conv_stem.weight.dtype)
    return list(islice(backbone(pixels), stage_count))


def normalize_channels(features: Tensor) -> Tensor:
    """Scale each pixel to unit RMS, because the stages' magnitudes differ severalfold."""
    rms = torch.linalg.vector_norm(features, dim=1, keepdim=True) / features.shape[1] ** 0.5
    return features / (rms + 1e-3)

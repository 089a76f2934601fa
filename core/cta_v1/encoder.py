"""The residual encoder (paper, section 3.1)."""

from itertools import pairwise
from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor, nn

from ..color.spaces import normalize_for_imagenet
from .config import CtaConfig

NEGATIVE_SLOPE = 0.2


class Encoding(NamedTuple):
    levels: list[Tensor]  # The outputs of the four blocks. The last is the paper's F_g.
    # The paper's content tensor F_c: unit vectors, close for similar objects such as two skies.
    embeddings: Tensor


def create_conv_norm(
    in_channels: int, out_channels: int, stride: int = 1, dilation: int = 1
) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, 3, stride, dilation, dilation, bias=False),
        nn.BatchNorm2d(out_channels),
    )


class DownBlock(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, dilation: int) -> None:
        super().__init__()
        self.shrink = create_conv_norm(in_channels, out_channels, stride=2)
        self.mix = create_conv_norm(out_channels, out_channels, dilation=dilation)
        self.shortcut = nn.Conv2d(in_channels, out_channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        residual = self.mix(F.leaky_relu_(self.shrink(x), NEGATIVE_SLOPE))
        return F.leaky_relu_(residual.add_(self.shortcut(F.avg_pool2d(x, 2))), NEGATIVE_SLOPE)


class Encoder(nn.Module):
    def __init__(self, config: CtaConfig) -> None:
        super().__init__()
        widths = config.encoder_channels
        # Dilation extends the receptive field to most of the thumbnail: sky needs context.
        self.blocks = nn.ModuleList(
            DownBlock(in_channels, out_channels, dilation)
            for (in_channels, out_channels), dilation in zip(
                pairwise([3, *widths]), (1, 1, 1, 2), strict=True
            )
        )
        self.context = create_conv_norm(widths[-1], widths[-1], dilation=3)
        self.content = nn.Conv2d(widths[-1], config.kind_channels, 1)

    def forward(self, thumbnail: Tensor) -> Encoding:
        x, levels = normalize_for_imagenet(thumbnail).to(self.content.weight.dtype), []
        for block in self.blocks:
            levels.append(x := block(x))
        embeddings = self.content(F.leaky_relu(x + self.context(x), NEGATIVE_SLOPE))
        return Encoding(levels, F.normalize(embeddings.float(), dim=1))

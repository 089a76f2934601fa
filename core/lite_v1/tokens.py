"""Low-rank tokenization and its inverse (paper, sections 3.3 and 3.4)."""

import torch.nn.functional as F
from torch import Tensor, nn

from .config import PYRAMID_SIDE, LiteConfig


class Tokenizer(nn.Module):
    """Depthwise separable convolution, then average pooling: [B,C,H,W] to [B,tokens,d]."""

    def __init__(self, config: LiteConfig) -> None:
        super().__init__()
        channels = config.pyramid_channels
        self.pool = PYRAMID_SIDE // config.token_side
        self.depthwise = nn.Conv2d(channels, channels, 3, padding=1, groups=channels)
        self.pointwise = nn.Linear(channels, config.token_channels)
        self.norm = nn.LayerNorm(config.token_channels)

    def forward(self, features: Tensor) -> Tensor:
        # The projection is linear, so pooling before it changes nothing but the cost.
        pooled = F.avg_pool2d(self.depthwise(features), self.pool)
        return self.norm(self.pointwise(pooled.flatten(2).transpose(1, 2)))


class InverseTokenizer(nn.Module):
    """Transposed convolution, then bilinear upsampling to the pyramid's grid."""

    def __init__(self, config: LiteConfig) -> None:
        super().__init__()
        self.side = config.token_side
        self.expand = nn.ConvTranspose2d(config.token_channels, config.coarse_channels, 2, 2)

    def forward(self, tokens: Tensor) -> Tensor:
        grid = tokens.transpose(1, 2).unflatten(2, (self.side, self.side))
        return F.interpolate(self.expand(grid), size=PYRAMID_SIDE, mode="bilinear")

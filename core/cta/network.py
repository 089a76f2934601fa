"""CTA's network: a frozen MobileNetV3, and a head that predicts DINOv2's semantic embeddings."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..backbones.mobilenet import LAST_CHANNELS, STAGES, MobileNet
from ..image.repeat import Repeat
from .compose import compose_grade
from .config import THUMBNAIL_SIDE, CtaConfig
from .grade import Grade
from .thumbnail import Thumbnail
from .tokens import Tokens, compute_tokens, sample_thumbnail

BLOCK_COUNT = 2
# Standardization amplifies an image's contrast by at most the inverse of this.
STD_FLOOR = 0.04


class MixerBlock(nn.Module):
    """A residual depthwise convolution and MLP."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.spatial = nn.Conv2d(channels, channels, 5, padding=2, groups=channels)
        self.mlp = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, 2 * channels),
            nn.GELU(),
            nn.Linear(2 * channels, channels),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        """`tokens` are [B,rows,columns,C]."""
        return tokens + self.mlp(tokens + self.spatial(tokens.movedim(3, 1)).movedim(1, 3))


class Cta(nn.Module):
    thumbnail_side = THUMBNAIL_SIDE
    batch_limit = 32

    def __init__(self, config: CtaConfig) -> None:
        super().__init__()
        self.config, channels = config, config.head_channels
        self.backbone = MobileNet()
        self.fine_projections = nn.ModuleList(
            _create_projection(stage[-1][3], channels) for stage in STAGES[2:5]
        )
        self.coarse_projection = _create_projection(LAST_CHANNELS, channels)
        self.head = nn.Sequential(
            *(MixerBlock(channels) for _ in range(BLOCK_COUNT)),
            _create_projection(channels, config.embedding_channels),
        )

    def forward(self, images: Tensor) -> Tensor:
        """Return [B,C,H/16,W/16] unit vectors, which are close for objects of the same class."""
        # Standardizing makes night, fog and fades look alike to the backbone.
        std, mean = torch.std_mean(images, (1, 2, 3), keepdim=True)
        pixels = ((images - mean) / (std + STD_FLOOR)).to(
            self.backbone.conv_stem.weight.dtype, memory_format=torch.channels_last
        )
        _, _, stride_8, *stride_16, _, stride_32 = self.backbone(pixels)
        coarse = self.coarse_projection(stride_32.movedim(1, 3)).movedim(3, 1)
        tokens = F.interpolate(coarse, stride_16[0].shape[2:], mode="bilinear").movedim(1, 3)
        levels = F.avg_pool2d(stride_8, 2), *stride_16
        for projection, level in zip(self.fine_projections, levels, strict=True):
            tokens = tokens + projection(level.movedim(1, 3))
        return F.normalize(self.head(tokens).float(), dim=3).movedim(3, 1)

    def encode_style(self, thumbnail: Thumbnail) -> Tokens:
        return compute_tokens(sample_thumbnail(thumbnail), self(thumbnail.color)).pool_batch()

    def predict_grade(
        self, thumbnail: Thumbnail, style: Tokens, threshold: float | None, repeat: Repeat
    ) -> Grade:
        samples = sample_thumbnail(thumbnail)
        content = compute_tokens(samples, self(thumbnail.color))
        return compose_grade(samples, content, style, threshold, repeat)


def _create_projection(in_channels: int, out_channels: int) -> nn.Module:
    return nn.Sequential(nn.LayerNorm(in_channels), nn.Linear(in_channels, out_channels))

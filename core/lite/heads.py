"""Two small heads on the frozen encoder: one detects faces, and one object contours."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from ..color.spaces import normalize_for_imagenet
from ..image.filters import upsample_bilinear
from .encoder import normalize_channels

NEGATIVE_SLOPE = 0.1
PRIOR_LOGIT = -3.0  # Few pixels are positive.
FACE_STRIDE = 8


class TopDownHead(nn.Module):
    """A feature pyramid with a residual block per level. Weights files fix the attribute names."""

    def __init__(self, input_channels: Sequence[int], widths: Sequence[int]) -> None:
        super().__init__()
        self.reads = _create_convolutions(input_channels, widths, 1)
        self.lifts = _create_convolutions(widths[1:], widths[:-1], 1)
        self.first, self.second = (_create_convolutions(widths, widths, 3) for _ in range(2))

    def merge_levels(self, levels: Sequence[Tensor], skip: Tensor | None = None) -> Tensor:
        """`levels` halve in resolution. `skip` is added to the first, whose size the result has."""
        merged = levels[-1]
        for index in reversed(range(len(levels))):
            x = self.reads[index](normalize_channels(levels[index]))
            if index < len(self.lifts):
                upsampled = upsample_bilinear(self.lifts[index](merged), 2)
                x = x + upsampled[..., : x.shape[2], : x.shape[3]]
            if index == 0 and skip is not None:
                x = x + skip
            hidden = _apply_activation(self.first[index](_apply_activation(x)))
            merged = _apply_activation(x + self.second[index](hidden))
        return merged


class FaceHead(TopDownHead):
    def __init__(self) -> None:
        super().__init__((40, 112, 112), (16, 40, 40))
        self.output = nn.Conv2d(16, 1, 1)

    def forward(self, shallow: Tensor, deep: Tensor) -> Tensor:
        """Return [B,1,H/8,W/8] logits, from the encoder's stages 2 and 4."""
        pooled = F.avg_pool2d(deep, 2, ceil_mode=True)
        return self.output(self.merge_levels([shallow, deep, pooled])).float() + PRIOR_LOGIT


class ContourHead(TopDownHead):
    def __init__(self) -> None:
        super().__init__((16, 24, 40, 112), (16, 24, 32, 32))
        self.pixels = nn.Conv2d(3, 16, 4, 2, 1, padding_mode="replicate")
        self.output = nn.Conv2d(16, 4, 3, padding=1, padding_mode="replicate")

    def forward(self, image: Tensor, stages: Sequence[Tensor]) -> Tensor:
        """Return [B,1,H,W] logits, from `image` and the encoder's `stages` of it."""
        skip = self.pixels(normalize_for_imagenet(image).to(stages[0].dtype))
        merged = self.merge_levels([*stages[:3], stages[4]], skip)
        return F.pixel_shuffle(self.output(merged), 2).float() + PRIOR_LOGIT


def _create_convolutions(
    input_channels: Sequence[int], output_channels: Sequence[int], kernel_size: int
) -> nn.ModuleList:
    pairs = zip(input_channels, output_channels, strict=True)
    return nn.ModuleList(nn.Conv2d(*pair, kernel_size, padding=kernel_size // 2) for pair in pairs)


def _apply_activation(x: Tensor) -> Tensor:
    return F.leaky_relu(x, NEGATIVE_SLOPE)

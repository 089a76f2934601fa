"""A small U-Net that hides patch seams, sharpens strokes and restores what the subject needs."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..color.spaces import compute_luma
from ..image.filters import upsample_bilinear
from .conditions import Conditions
from .config import LiteConfig
from .filters import apply_blur, pool_blocks

INPUT_CHANNELS = 9
GATE_COUNT = 4
LEAK = 0.1


def _create_convolution(inputs: int, outputs: int, size: int = 3, gain: float = 1) -> nn.Conv2d:
    """An even `size` halves the resolution."""
    convolution = nn.Conv2d(inputs, outputs, size, 2 - size % 2, (size - 1) // 2)
    nn.init.normal_(convolution.weight, std=gain * (2 / (inputs * size**2)) ** 0.5)
    assert convolution.bias is not None
    nn.init.zeros_(convolution.bias)
    return convolution


def _activate(x: Tensor) -> Tensor:
    return F.leaky_relu(x, LEAK, inplace=True)


class ResidualBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = _create_convolution(channels, channels)
        self.second = _create_convolution(channels, channels, gain=0.1)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(_activate(self.first(x))).add_(x)


class Decoder(nn.Module):
    """It has no normalization, so it is local. Untrained, it returns its input image."""

    def __init__(self, config: LiteConfig) -> None:
        super().__init__()
        fine, middle, coarse = config.fine_channels, config.middle_channels, config.coarse_channels
        self.stem = _create_convolution(INPUT_CHANNELS, fine, 4)
        self.to_middle = _create_convolution(fine, middle, 4)
        self.to_coarse = _create_convolution(middle, coarse, 4)
        self.style_projection = nn.Linear(3, middle)
        self.middle_encoder, self.coarse_block, self.middle_decoder = map(
            ResidualBlock, (middle, coarse, middle)
        )
        self.from_coarse = _create_convolution(coarse, middle, 1, gain=0.3)
        self.from_middle = _create_convolution(middle, fine, 1, gain=0.5)
        self.fine_decoder = _create_convolution(fine, fine)
        self.gate_head = _create_convolution(fine, GATE_COUNT + 3, gain=0)
        self.detail_head = _create_convolution(fine, 4, gain=0)

    def forward(
        self, image: Tensor, conditions: Conditions, color_covariance: Tensor, scalars: Tensor
    ) -> Tensor:
        """`color_covariance` is the style's, [B,3,3]. See `render.get_decoder_scalars`."""
        guide, luma, flatness, protection = conditions
        difference, image_luma = guide - image, compute_luma(image)
        lumas = torch.cat([image_luma, luma], 1)
        bands = lumas - apply_blur(lumas, 2)
        inputs = [4 * difference, 10 * bands, 3 * lumas - 1.5, flatness, 2 * protection]
        x = torch.cat(inputs, 1).to(self.stem.weight.dtype, memory_format=torch.channels_last)

        fine = _activate(self.stem(x))
        code = self.style_projection(scalars.to(x.dtype))[..., None, None]
        middle = self.middle_encoder(_activate(self.to_middle(fine) + code))
        coarse = self.coarse_block(_activate(self.to_coarse(middle)))
        middle = self.middle_decoder(middle + upsample_bilinear(self.from_coarse(coarse), 2))
        fine = _activate(self.fine_decoder(fine + upsample_bilinear(self.from_middle(middle), 2)))

        gates, color = self.gate_head(fine).float().contiguous().split((GATE_COUNT, 3), 1)
        blend, stroke_gain, content_gain, broad_gain = gates.tanh().split(1, 1)
        # Corrections are in the span of the style's colors, so a monochrome style stays so.
        trace = color_covariance.diagonal(dim1=1, dim2=2).sum(1)[:, None, None]
        basis = color_covariance * (trace + 1e-4).rsqrt()
        broad = (basis[..., None, None] * color[:, None]).sum(2)
        broad = broad + broad_gain * apply_blur(pool_blocks(difference, 2))
        maps = upsample_bilinear(torch.cat([broad, blend, stroke_gain, content_gain], 1), 2)
        phases = self.detail_head(fine).float().contiguous()
        # A constant difference between the four phases would be a checkerboard.
        phases = phases - apply_blur(phases - phases.mean(1, keepdim=True), 2)
        detail = 0.1 * F.pixel_shuffle(phases, 2)
        detail = detail + (maps[:, 4:] * bands).sum(1, keepdim=True)
        return image.addcmul(maps[:, 3:4], difference) + maps[:, :3] + detail

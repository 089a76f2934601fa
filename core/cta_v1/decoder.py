"""The StyleGAN2 decoder, modulated in residual and upsampling blocks (paper, section 3.1)."""

import math
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..image.filters import upsample_bilinear
from .config import CtaConfig
from .encoder import NEGATIVE_SLOPE

RESIDUAL_BLOCK_COUNT = 4


class ModulatedConvolution(nn.Module):
    """StyleGAN2's modulation and demodulation, applied to the features so weights need no batch."""

    def __init__(self, in_channels: int, out_channels: int, code_channels: int) -> None:
        super().__init__()
        self.scales = nn.Linear(code_channels, in_channels)
        self.convolution = nn.Conv2d(
            in_channels, out_channels, 3, padding=1, padding_mode="replicate", bias=False
        )
        self.bias = nn.Parameter(torch.zeros(out_channels))

    def forward(self, x: Tensor, code: Tensor) -> Tensor:
        scales = 1 + self.scales(code)
        squared_norms = scales.square() @ self.convolution.weight.square().sum((2, 3)).T
        y = self.convolution(x * scales[..., None, None])
        return torch.addcmul(
            self.bias[:, None, None], y, (squared_norms + 1e-6).rsqrt()[..., None, None]
        )


class ResidualBlock(nn.Module):
    def __init__(self, channels: int, code_channels: int) -> None:
        super().__init__()
        self.first = ModulatedConvolution(channels, channels // 2, code_channels)
        self.second = ModulatedConvolution(channels // 2, channels, code_channels)

    def forward(self, x: Tensor, code: Tensor) -> Tensor:
        return (
            x + self.second(F.leaky_relu(self.first(x, code), NEGATIVE_SLOPE), code)
        ) / math.sqrt(2)


class UpBlock(nn.Module):
    """Unlike the paper's block, it has a skip connection, which supplies the content's edges."""

    def __init__(
        self, in_channels: int, out_channels: int, skip_channels: int, code_channels: int
    ) -> None:
        super().__init__()
        self.mix = ModulatedConvolution(in_channels, out_channels, code_channels)
        self.skip = nn.Conv2d(skip_channels, out_channels, 1, bias=False)

    def forward(self, x: Tensor, skip: Tensor, code: Tensor) -> Tensor:
        return F.leaky_relu_(
            self.skip(skip).add_(upsample_bilinear(self.mix(x, code), 2)), NEGATIVE_SLOPE
        )


class ModulatedOutput(nn.Linear):
    """A 1x1 convolution predicted from the style code. As in StyleGAN2, it is not demodulated."""

    def __init__(self, in_channels: int, out_channels: int, code_channels: int) -> None:
        super().__init__(code_channels, out_channels * (in_channels + 1))

    def project_features(self, x: Tensor, code: Tensor) -> Tensor:
        matrix = self(code).unflatten(1, (-1, x.shape[1] + 1))
        projected = torch.baddbmm(matrix[..., -1:], matrix[..., :-1], x.flatten(2))
        return projected.unflatten(2, x.shape[2:])


class Decoder(nn.Module):
    def __init__(self, config: CtaConfig, pixel_channels: int, out_channels: int) -> None:
        super().__init__()
        base_channels, code_channels = config.first_channels, config.code_channels
        self.residual_blocks = nn.ModuleList(
            ResidualBlock(config.token_channels, code_channels) for _ in range(RESIDUAL_BLOCK_COUNT)
        )
        widths = pairwise([config.token_channels, 2 * base_channels, *[base_channels] * 3])
        skip_widths = [*config.encoder_channels[2::-1], pixel_channels]
        self.up_blocks = nn.ModuleList(
            UpBlock(*width, skip_width, code_channels)
            for width, skip_width in zip(widths, skip_widths, strict=True)
        )
        # Four upsampling blocks attenuate the tokens' signal, so it also has a direct output.
        self.token_output = nn.Conv2d(config.token_channels, out_channels, 1, bias=False)
        self.output = ModulatedOutput(base_channels, out_channels, code_channels)

    def forward(self, x: Tensor, skips: list[Tensor], code: Tensor) -> tuple[Tensor, Tensor]:
        """Return the per-token and per-pixel outputs. `skips` are ordered from coarse to fine."""
        for block in self.residual_blocks:
            x = block(x, code)
        token_output = self.token_output(x)
        for block, skip in zip(self.up_blocks, skips, strict=True):
            x = block(x, skip, code)
        return token_output, self.output.project_features(x, code)

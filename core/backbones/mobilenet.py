"""MobileNetV3-Large (Howard et al., 2019), with each batch norm folded into its convolution.

timm has this network and gave its weights and their names, but takes seconds to import.
"""

from collections.abc import Callable, Iterator

import torch.nn.functional as F
from torch import Tensor, nn

STEM_CHANNELS, LAST_CHANNELS = 16, 960
# For each block: kernel side, inner channels, squeezed channels (or 0), outputs and stride.
STAGES = (
    ((3, 16, 0, 16, 1),),
    ((3, 64, 0, 24, 2), (3, 72, 0, 24, 1)),
    ((5, 72, 24, 40, 2), (5, 120, 32, 40, 1), (5, 120, 32, 40, 1)),
    ((3, 240, 0, 80, 2), (3, 200, 0, 80, 1), (3, 184, 0, 80, 1), (3, 184, 0, 80, 1)),
    ((3, 480, 120, 112, 1), (3, 672, 168, 112, 1)),
    ((5, 672, 168, 160, 2), (5, 960, 240, 160, 1), (5, 960, 240, 160, 1)),
)
RELU_STAGES = 3

Activation = Callable[..., Tensor]


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce = nn.Conv2d(channels, squeezed, 1)
        self.conv_expand = nn.Conv2d(squeezed, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        inner = _dense(self.conv_reduce, x.mean((2, 3))).relu_()
        return x.mul_(F.hardsigmoid(_dense(self.conv_expand, inner))[..., None, None])


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, shape: tuple[int, ...], activation: Activation) -> None:
        super().__init__()
        side, inner, squeezed, outputs, stride = shape
        self.activation, self.is_residual = activation, (inputs, stride) == (outputs, 1)
        self.conv_dw = nn.Conv2d(inner, inner, side, stride, side // 2, groups=inner)
        self.se = SqueezeExcite(inner, squeezed) if squeezed else nn.Identity()
        # The first block does not widen its input, so it has one pointwise layer.
        self.conv_pw = nn.Conv2d(inputs, inner, 1)
        self.conv_pwl = nn.Conv2d(inner, outputs, 1) if inner > inputs else None

    def forward(self, x: Tensor) -> Tensor:
        inner = self.activation(self.conv_pw(x), inplace=True) if self.conv_pwl else x
        inner = self.se(self.activation(self.conv_dw(inner), inplace=True))
        narrowed = (self.conv_pwl or self.conv_pw)(inner)
        return narrowed.add_(x) if self.is_residual else narrowed


class Widening(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, LAST_CHANNELS, 1)

    def forward(self, x: Tensor) -> Tensor:
        return F.hardswish(self.conv(x), inplace=True)


class MobileNet(nn.Module):
    """Frozen. Calling it yields each stage's features, so a caller can stop early."""

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem = nn.Conv2d(3, STEM_CHANNELS, 3, 2, 1)
        self.blocks, channels = nn.ModuleList(), STEM_CHANNELS
        for number, shapes in enumerate(STAGES):
            self.blocks.append(stage := nn.Sequential())
            for shape in shapes:
                activation = F.relu if number < RELU_STAGES else F.hardswish
                stage.append(Bottleneck(channels, shape, activation))
                channels = shape[3]
        self.blocks.append(nn.Sequential(Widening(channels)))
        self.requires_grad_(False)

    def forward(self, pixels: Tensor) -> Iterator[Tensor]:
        x = F.hardswish(self.conv_stem(pixels), inplace=True)
        for stage in self.blocks:
            yield (x := stage(x))


def _dense(layer: nn.Conv2d, x: Tensor) -> Tensor:
    """On one pixel, a convolution's set-up costs more than its sums."""
    return F.linear(x, layer.weight.flatten(1), layer.bias)

"""A local U-Net that mixes the frequency bands of the guide and the canvas, per pixel."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..base.tensor_cache import get_constant
from ..image.fast_ops import concatenate_channels, shuffle_blocks
from ..image.filters import downsample_2x, upsample_bilinear
from .config import LiteConfig

RESIDUAL_GAIN = 0.25
DETAIL_GAIN = 0.15
# The three gates: the canvas's broad color, the guide's fine detail, the canvas's fine detail.
GATE_BIASES = (1.5, -1.5, 0.1)
GATE_SLOPES = (2.5, -1.0, 1.2)


class DecoderInput(NamedTuple):
    """Each is [B,C,H,W], with sides that are multiples of 8."""

    guide: Tensor  # The content in the style's palette.
    canvas: Tensor  # The guide, rebuilt from patches of the style.
    detail: Tensor  # The content's own local contrast.
    edge_weight: Tensor


class EdgeConstraint(NamedTuple):
    """On strongly preserved outlines, the gates pass only the corrected guide."""

    weight: Tensor  # At half size, like the gates.
    correction: Tensor  # To the guide's luma, where the palette distorted an edge.


class DecoderOutput(NamedTuple):
    image: Tensor  # Not clamped.
    guide_gate: Tensor  # The gain on the guide's high frequencies.
    canvas_gate: Tensor  # The gain on the canvas's.


class ModulatedBlock(nn.Module):
    """A residual block whose inner channels the style code scales and shifts."""

    def __init__(self, channels: int, inner: int, code_channels: int) -> None:
        super().__init__()
        self.first = _create_convolution(channels, inner)
        self.second = _create_convolution(inner, channels)
        self.modulation = nn.Linear(code_channels, 2 * inner)

    def forward(self, x: Tensor, code: Tensor) -> Tensor:
        scale, shift = self.modulation(code)[..., None, None].chunk(2, dim=1)
        inner = _activate(torch.addcmul(shift, self.first(x), 1 + scale))
        return self.second(inner).add_(x)


class Decoder(nn.Module):
    def __init__(self, config: LiteConfig) -> None:
        super().__init__()
        fine, middle, coarse = config.fine_channels, config.middle_channels, config.coarse_channels
        self.stem = _create_convolution(8, fine, size=4, stride=2)
        self.down_middle = _create_convolution(fine, middle, size=4, stride=2)
        self.down_coarse = _create_convolution(middle, coarse, size=4, stride=2)
        self.coarse = ModulatedBlock(coarse, coarse, config.code_channels)
        self.up_middle = _create_convolution(coarse, middle, size=1)
        self.middle = ModulatedBlock(middle, config.narrow_channels, config.code_channels)
        self.up_fine = _create_convolution(middle, fine, size=1)
        self.fine = _create_convolution(fine, config.narrow_channels)
        self.fine_modulation = nn.Linear(config.code_channels, fine)
        # A 2x2 block of RGB residual, three gates, and a gain on local contrast.
        self.head = _create_convolution(config.narrow_channels, 12 + 3 + 1)

    def forward(
        self,
        inputs: DecoderInput,
        context: Tensor,
        code: Tensor,
        strength: float,
        constraint: EdgeConstraint | None,
    ) -> DecoderOutput:
        """`context` is the fused feature map at stride 8, `code` the style code."""
        fine = self.stem(_stack_inputs(inputs, context.dtype)).relu_()
        middle = _activate(self.down_middle(fine))
        x = self.coarse(_activate(self.down_coarse(middle).add_(context)), code)
        x = self.middle(upsample_bilinear(self.up_middle(x), 2).add_(middle), code)
        scale = 1 + self.fine_modulation(code)[..., None, None]
        x = upsample_bilinear(self.up_fine(x), 2).addcmul_(fine, scale)
        del fine, middle
        x = self.head(self.fine(x).relu_())
        return _mix_bands(inputs, x.float(), strength, constraint)


def _activate(x: Tensor) -> Tensor:
    return F.leaky_relu_(x, 0.2)


def _stack_inputs(inputs: DecoderInput, dtype: torch.dtype) -> Tensor:
    guide, canvas, detail, edge_weight = inputs
    parts = (
        (guide - 0.5).to(dtype).mul_(2),
        (canvas - guide).to(dtype).mul_(3),
        detail.to(dtype),
        edge_weight.to(dtype),
    )
    return concatenate_channels(parts)


def _mix_bands(
    inputs: DecoderInput, outputs: Tensor, strength: float, constraint: EdgeConstraint | None
) -> DecoderOutput:
    residual = shuffle_blocks(outputs[:, :12])
    logits, detail_gate = outputs[:, 12:].contiguous().split([3, 1], 1)
    # Above strength 1, the gates shift from the content's detail to the style's.
    biases, slopes = get_constant((GATE_BIASES, GATE_SLOPES), logits)[..., None, None]
    gates = (logits + (biases + slopes * max(0, strength - 1))).sigmoid()
    low_gate, guide_gate, canvas_gate = gates.chunk(3, 1)
    # Below 1, the result is interpolated toward the guide.
    amount = min(1, strength)
    low_gate, canvas_gate = amount * low_gate, 2 * amount * canvas_gate
    guide_gate = 1 + amount * (2 * guide_gate - 1)

    if constraint:
        free = 1 - constraint.weight
        low_gate, canvas_gate, detail_gate = (
            free * x for x in (low_gate, canvas_gate, detail_gate)
        )
        residual = residual * F.interpolate(free, scale_factor=2)
        guide_gate = 1 + free * (guide_gate - 1)

    guide_low, canvas_low = (
        upsample_bilinear(downsample_2x(downsample_2x(x)), 2) for x in (inputs.guide, inputs.canvas)
    )
    # lerp(low bands) + gate * (layer - its low band), with the low bands summed at half size.
    low = guide_low * (1 - low_gate - guide_gate) + canvas_low * (low_gate - canvas_gate)
    guide_gate, canvas_gate = upsample_bilinear(guide_gate, 2), upsample_bilinear(canvas_gate, 2)
    image = upsample_bilinear(low, 2).add_(residual, alpha=RESIDUAL_GAIN * amount)
    image.addcmul_(inputs.guide, guide_gate).addcmul_(inputs.canvas, canvas_gate)
    image.addcmul_(inputs.detail, upsample_bilinear(detail_gate, 2), value=DETAIL_GAIN * amount)
    if constraint:
        image.addcmul_(constraint.correction, upsample_bilinear(constraint.weight, 2), value=amount)
    return DecoderOutput(image, guide_gate, canvas_gate)


def _create_convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, padding=(size - 1) // 2)

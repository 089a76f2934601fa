"""One affine color map over the canvas, since the style's most vivid patches rarely match."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..color.spaces import Moments, sample_colors
from ..color.transfer import apply_affine, match_moments

# Blending lowers the standard deviation of the patches' colors by this factor.
BLEND_LOSS = 1.11
# Added to both variances, on each opponent axis, so that flat backgrounds stay flat.
FLOOR_FRACTIONS = (0.4, 0.25, 0.25)
MIN_VARIANCE = (1e-3, 2e-4, 2e-4)


def fit_color_correction(
    colors: Tensor, weight: Tensor | None, target: Moments, amount: float
) -> Tensor:
    """Return the [3,4] affine map, on the CPU, that gives `colors` the style's moments."""
    resized = None if weight is None else F.interpolate(weight, colors.shape[2:])
    source = Moments.from_colors(sample_colors(colors, resized).cpu())
    source = source._replace(covariance=source.covariance / BLEND_LOSS**2)
    floor = torch.tensor(FLOOR_FRACTIONS) * target.opponent_variances + torch.tensor(MIN_VARIANCE)
    return torch.eye(3, 4).lerp(match_moments(source, target, floor), amount)


def correct_colors(canvas: Tensor, color_correction: Tensor) -> Tensor:
    return (
        apply_affine(color_correction.to(canvas), canvas[0].flatten(1))
        .clamp_(0, 1)
        .view(canvas.shape)
    )

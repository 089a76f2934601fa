"""Limits that keep a color change photographic, for any decoder output."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.tensor_cache import get_constant
from ..color.spaces import LUMA_WEIGHTS, compute_luma
from ..cta.config import TOKEN_STRIDE
from ..cta.thumbnail import Thumbnail
from ..cta.unmatched import compute_tint

# The limit on the result's chroma deviation, relative to the style's.
MAX_CHROMA_RATIO = 1.4
MIN_CONTRAST_RATIO = 0.55
# As a fraction of |red - blue|. Pure yellow, red and cyan have 0.5.
MAX_NATURAL_TINT = 0.25


def limit_change(change: Tensor, content: Thumbnail, style: Thumbnail) -> Tensor:
    image = content.color + change
    image = image - _compute_excess_chroma(image, content, style)
    image = image - _compute_excess_tint(image, content, style)
    return image + _compute_contrast_deficit(image, content) - content.color


def _compute_excess_chroma(image: Tensor, content: Thumbnail, style: Thumbnail) -> Tensor:
    """Return the chroma to remove: gates pass content color that a gray or sepia style lacks."""
    chroma, style_chroma = image - compute_luma(image), style.color - compute_luma(style.color)
    center = torch.cat([style.compute_mean(channel) for channel in style_chroma.split(1, 1)], 1)
    deviation, style_deviation = (
        (thumbnail.compute_mean((values - center).square()) + 1e-8).sqrt()
        for values, thumbnail in ((chroma, content), (style_chroma, style))
    )
    return (1 - MAX_CHROMA_RATIO * style_deviation / deviation).relu() * (chroma - center)


def _compute_excess_tint(image: Tensor, content: Thumbnail, style: Thumbnail) -> Tensor:
    """Return the green or magenta tint that exceeds both the content pixel's and the style's.

    Illuminants rarely have a tint. Desaturating a lawn would otherwise turn the clouds pink.
    """
    style_tint = _compute_tint(F.avg_pool2d(style.color, 2 * TOKEN_STRIDE, TOKEN_STRIDE))
    tint_range = style_tint.amin((2, 3), True), style_tint.amax((2, 3), True)
    tint = _compute_tint(image)
    green_axis = get_constant((0, 1, 0), image)[:, None, None] - LUMA_WEIGHTS[1]
    return (tint - _clamp_tint(tint, _compute_tint(content.color), *tint_range)) * green_axis


def _clamp_tint(tint: Tensor, content_tint: Tensor, min_tint: Tensor, max_tint: Tensor) -> Tensor:
    """Clamp `tint` to the smallest interval that contains 0 and the other three arguments."""
    return tint.clamp(
        content_tint.minimum(min_tint.clamp_max(0)), content_tint.maximum(max_tint.clamp_min(0))
    )


def _compute_tint(image: Tensor) -> Tensor:
    return compute_tint(image, 1, MAX_NATURAL_TINT)


def _compute_contrast_deficit(image: Tensor, content: Thumbnail) -> Tensor:
    """Return the luma to add, so that a low-contrast style does not flatten the content."""
    before, after = (
        luma - content.compute_mean(luma)
        for luma in (compute_luma(content.color), compute_luma(image))
    )
    contrast_ratio = content.compute_mean(before * after) / (
        content.compute_mean(before.square()) + 1e-6
    )
    return (MIN_CONTRAST_RATIO - contrast_ratio).relu() * before

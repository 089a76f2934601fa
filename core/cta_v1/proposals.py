"""Closed-form color changes, which the decoder gates and corrects per pixel.

All of them are zero if the style equals the content.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from ..base.tensor_cache import get_constant
from ..color.spaces import Moments, sample_colors
from ..color.transfer import VARIANCE_FLOOR, apply_affine, fit_palette_map, match_moments
from ..cta.thumbnail import Thumbnail
from .attention import compute_presence
from .matching import TokenMatches, compute_color_moments

COLOR_SAMPLE_COUNT = 512
MIN_VARIANCE_FLOOR = (VARIANCE_FLOOR[0], 1e-5, 1e-5)


class Proposals(NamedTuple):
    """Three [B,3,H,W] changes, and `presence` [B,1,H,W]: how well the style matches each pixel.

    `matched` is already multiplied by `presence`.
    """

    linear: Tensor
    palette: Tensor
    matched: Tensor
    presence: Tensor


def compute_proposals(content: Thumbnail, style: Thumbnail, matches: TokenMatches) -> Proposals:
    color = content.color
    source, target = (sample_colors(*x, COLOR_SAMPLE_COUNT) for x in (content, style))
    matrix = _fit_affine(Moments.from_colors(source), Moments.from_colors(target))
    linear = apply_affine(matrix, color[0].flatten(1)).view_as(color).clamp_(0, 1)
    palette = fit_palette_map(source, target, matrix)(color)
    return Proposals(linear - color, palette - color, *_compute_matched_change(color, matches))


def _compute_matched_change(color: Tensor, matches: TokenMatches) -> tuple[Tensor, Tensor]:
    """Map the color moments of each token's strong group in the content to those in the style.

    Similar tokens get the same transform, so clouds stay whiter than the sky around them.
    """
    source = compute_color_moments(matches.within_content.average_matches(matches.content.means))
    target = compute_color_moments(matches.content_to_style.average_matches(matches.style.means))
    matrices = _fit_affine(source, target) - torch.eye(3, 4, device=color.device)
    presence = compute_presence(matches.content_to_style.strong)
    maps = matches.content.unpool_values(torch.cat([matrices.flatten(2) * presence, presence], 2))
    slopes, offsets = maps[:, :12].unflatten(1, (3, 4)).split([3, 1], 2)
    return (slopes * color[:, None]).sum(2) + offsets[:, :, 0], maps[:, 12:]


def _fit_affine(source: Moments, target: Moments) -> Tensor:
    """Match moments. The chroma variance floor follows `target`, so a gray style gives gray."""
    floor = get_constant(VARIANCE_FLOOR, source.mean)
    min_floor = get_constant(MIN_VARIANCE_FLOOR, source.mean)
    return match_moments(source, target, (2 * target.opponent_variances).clamp(min_floor, floor))

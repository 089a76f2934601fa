"""Local contrast adjustment without halos."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import torch
from torch import Tensor

from ..color.spaces import compute_luma
from ..cta.grade import Grade, LookupTable
from ..image.filters import apply_gaussian_blur, compute_gradient_norm
from ..image.repeat import Repeat
from ..image.windows import Size, Window

DETAIL_SIGMA = 0.9  # In thumbnail pixels.
GAIN_SIGMA = 4.0
# Local luma variance below this is grain, as in sky or skin.
GRAIN_VARIANCE = 0.012**2
STRUCTURE_VARIANCE = 0.15**2  # Above this it is structure, such as window frames.
UNIFORMITY_SIGMA = 2.5
UNIFORMITY_RANGE = (0.46, 0.69)
MAX_DETAIL_CHANGE = 0.1


@dataclass(frozen=True)
class DetailGrade(Grade):
    detail: Tensor = field(kw_only=True)  # The result of `fit_detail`.

    def scale_changes(self, strength: float, keep_brightness: float) -> Self:
        detail = strength * (1 - keep_brightness) * self.detail
        return replace(super().scale_changes(strength, keep_brightness), detail=detail)

    def create_band_function(self, size: Size) -> Callable[[Tensor, Window], Tensor]:
        apply_grid = super().create_band_function(size)
        table = LookupTable(self.detail[:, :, None], self.repeat, *size)

        def grade_band(band: Tensor, window: Window) -> Tensor:
            luma = compute_luma(band)
            slope, offset = table.sample_window(window, luma).split(1, dim=1)
            change = (offset + slope * luma).clamp(-MAX_DETAIL_CHANGE, MAX_DETAIL_CHANGE)
            return apply_grid(band, window) + change

        return grade_band


def compute_luma_gradient(image: Tensor) -> Tensor:
    return compute_gradient_norm(compute_luma(image))


def fit_detail(thumbnail: Tensor, gain: Tensor, repeat: Repeat) -> Tensor:
    """Return [B,2,H,W] slopes and offsets: slope * luma + offset is `gain` times the detail."""
    luma = compute_luma(thumbnail)
    moments = apply_gaussian_blur(torch.cat([luma, luma.square()], 1), DETAIL_SIGMA, repeat)
    mean, mean_square = moments.split(1, dim=1)
    texture_weight = _compute_texture_weight((mean_square - mean.square()).relu(), repeat)
    slope = texture_weight * apply_gaussian_blur(gain, GAIN_SIGMA, repeat)
    return torch.cat([slope, -slope * mean], 1)


def _compute_texture_weight(variance: Tensor, repeat: Repeat) -> Tensor:
    """Return 1 where `variance` is uniform, as in foliage, and 0 at isolated edges and in grain.

    Next to a flat area, the geometric mean of `variance` is far below its arithmetic mean.
    """
    floored = variance + GRAIN_VARIANCE
    means = apply_gaussian_blur(torch.cat([floored, floored.log()], 1), UNIFORMITY_SIGMA, repeat)
    uniformity, (low, high) = means[:, 1:].exp() / means[:, :1], UNIFORMITY_RANGE
    uniform_weight = ((uniformity - low) / (high - low)).clamp(0, 1)
    return (
        uniform_weight
        * variance
        / floored
        * STRUCTURE_VARIANCE
        / (means[:, :1] + STRUCTURE_VARIANCE)
    )

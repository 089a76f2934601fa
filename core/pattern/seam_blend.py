"""Blend a band of a tile into another image toward the seam, along a minimum-cost cut."""

import torch
from torch import Tensor

from ..image.alpha import premultiply_alpha, unpremultiply_alpha_
from ..image.filters import apply_gaussian_blur
from ..image.repeat import Repeat, shift_down
from ..image.resample import downsample_batch, resize_image
from .min_cost_path import find_min_cost_path
from .seam_cost import compute_seam_cost, extrapolate_seam_difference

# The cut is computed at no more than this size, so a preview and a print get the same cut.
MAX_PLAN_SIZE = (480, 96)
# Columns reserved for feathering at each side of the band.
FEATHER_MARGIN = 3
# Penalizes the sides of the band, where a cut would be straight and could blend only one way.
OFF_CENTER_COST = 1.0
MIN_COST = 0.002


def blend_across_seam(difference: Tensor, wraps: bool) -> Tensor:
    """Return a [B,C,H,W] delta that falls from `difference` in column 0 to zero at the right edge.

    If `wraps` is true, the band wraps vertically and so does the delta. A batch has one cut.
    """
    size = difference.shape[2], difference.shape[3]
    plan_size = min(size[0], MAX_PLAN_SIZE[0]), min(size[1], MAX_PLAN_SIZE[1])
    band_repeat = Repeat(wraps_y=wraps, wraps_x=False)
    small_difference = downsample_batch(difference, plan_size)
    weight = _compute_blend_weight(compute_seam_cost(small_difference, band_repeat), band_repeat)
    color_correction = resize_image(
        extrapolate_seam_difference(small_difference, weight * (1 - weight), band_repeat),
        size,
        band_repeat,
    )
    weight = resize_image(weight, size, band_repeat).sub_(0.5).mul_(2).add_(0.5).clamp_(0, 1)
    weight[..., 0] = 1
    ramp = (torch.linspace(0, torch.pi, size[1]).cos() + 1) / 2
    return color_correction.mul_(ramp - weight).addcmul_(difference, weight)


def apply_band_change_(band: Tensor, change: Tensor) -> None:
    """Add the premultiplied `change` to `band`. Unchanged pixels keep their RGB at zero alpha."""
    if band.shape[1] == 4:
        changed = unpremultiply_alpha_(premultiply_alpha(band).add_(change))
        band.copy_(changed.where(change.abs().amax(1, keepdim=True) > 1e-6, band))
    else:
        band.add_(change).clamp_(0, 1)


def blend_margin_(strip: Tensor, width: int, seam_repeat: Repeat) -> None:
    """Blend the margin, the columns of `strip` from `width` on, into the tile's first columns."""
    margin = strip[..., width : width + width // 2]
    if not margin.numel():
        return
    band, drop = strip[..., : margin.shape[3]], seam_repeat.drop * strip.shape[2]
    # Subtract before shifting, so that an unedited image round-trips exactly.
    difference = premultiply_alpha(margin) - premultiply_alpha(
        shift_down(band, drop, is_color=True)
    )
    apply_band_change_(band, blend_across_seam(shift_down(difference, -drop), seam_repeat.wraps_y))


def _compute_blend_weight(costs: Tensor, band_repeat: Repeat) -> Tensor:
    """Return a feathered mask: 1 on the seam's side of the minimum-cost cut, 0 on the other."""
    width = costs.shape[3]
    margin = min(FEATHER_MARGIN, (width - 1) // 2)
    off_center_penalty = OFF_CENTER_COST * torch.linspace(-1, 1, width) ** 4
    costs = (costs[0, 0] + MIN_COST) * (1 + off_center_penalty)
    path = find_min_cost_path(costs[:, margin : width - margin].numpy(), band_repeat.wraps_y)
    weight = torch.arange(width) <= torch.from_numpy(path)[:, None] + margin
    return apply_gaussian_blur(weight.float()[None, None], 0.8, band_repeat)

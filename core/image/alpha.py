"""Alpha compositing, premultiplication and filling of transparent pixels, on [B,C,H,W]."""

import torch
import torch.nn.functional as F
from torch import Tensor


def composite_on_white(channels: Tensor) -> Tensor:
    """Composite RGBA onto white. Return any other channel count unchanged."""
    return 1 - (1 - channels[:, :3]) * channels[:, 3:] if channels.shape[1] == 4 else channels


def premultiply_alpha(channels: Tensor) -> Tensor:
    """Premultiply RGBA for filtering and blending. Return any other channel count unchanged."""
    if channels.shape[1] != 4:
        return channels
    premultiplied = channels.clone()
    premultiplied[:, :3].mul_(channels[:, 3:])
    return premultiplied


def unpremultiply_alpha_(channels: Tensor) -> Tensor:
    """Invert `premultiply_alpha` in place, and clamp to 0..1."""
    if channels.shape[1] == 4:
        channels[:, :3].div_(channels[:, 3:].clamp_min(1e-6))
    return channels.clamp_(0, 1)


def concatenate_premultiplied(color: Tensor, weight: Tensor) -> Tensor:
    """Return four channels: `color * weight`, then `weight`."""
    return torch.cat([color * weight, weight], 1)


def fill_transparent(color: Tensor, alpha: Tensor | None) -> Tensor:
    """Extrapolate visible colors into the pixels where `alpha` is 0, which prevents fringes."""
    if alpha is None or alpha.amin() == 1:
        return color
    return extrapolate_colors(concatenate_premultiplied(color, (alpha > 0).to(color.dtype)))


def extrapolate_colors(premultiplied: Tensor) -> Tensor:
    """Return a color for every pixel of premultiplied RGBA, by push-pull interpolation."""
    color, weight = premultiplied[:, :3], premultiplied[:, 3:]
    height, width = premultiplied.shape[2:]
    if height == width == 1:
        return color / weight.clamp_min(1e-12)
    coarser = extrapolate_colors(
        F.avg_pool2d(premultiplied, (min(2, height), min(2, width)), ceil_mode=True)
    )
    return color + (1 - weight) * F.interpolate(coarser, size=(height, width), mode="bilinear")

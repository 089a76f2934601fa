"""Small spatial filters on [B,C,H,W]."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.tensor_cache import cache_tensors
from .fast_ops import upsample_2x
from .repeat import NO_REPEAT, Repeat, compute_source_indices, pad_tile

MAX_SMALL_TENSOR_ELEMENTS = 50_000  # Up to this size, per-call overhead dominates.


def downsample_2x(image: Tensor) -> Tensor:
    """Average 2x2 blocks, several times as fast as avg_pool2d on the CPU."""
    height, width = (length // 2 * 2 for length in image.shape[2:])
    rows = image[..., 0:height:2, :width] + image[..., 1:height:2, :width]
    return (rows[..., 0::2] + rows[..., 1::2]).mul_(0.25)


def upsample_bilinear(image: Tensor, factor: int) -> Tensor:
    is_large = image.numel() > MAX_SMALL_TENSOR_ELEMENTS
    if factor == 2 and image.is_cpu and is_large and not image.requires_grad:
        return upsample_2x(image)
    return F.interpolate(image, scale_factor=factor, mode="bilinear")


def apply_box_blur(image: Tensor) -> Tensor:
    """Return the 3x3 mean. At the border, average only the pixels inside the image."""
    return F.avg_pool2d(image, 3, 1, 1, count_include_pad=False)


def apply_periodic_box_blur(image: Tensor, repeat: Repeat = NO_REPEAT) -> Tensor:
    """Return the 3x3 mean. At the border, wrap or reflect as `repeat` specifies."""
    padded = pad_tile(image, repeat, 1)
    rows = padded[:, :, :-2] + padded[:, :, 1:-1] + padded[:, :, 2:]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]).div_(9)


def compute_weighted_mean(values: Tensor, weight: Tensor | None) -> Tensor:
    """Return one mean per batch item. `weight` covers the same area, at any resolution."""
    if weight is None:
        return values.mean((1, 2, 3))
    if weight.shape[2:] != values.shape[2:]:
        weight = F.interpolate(weight, size=values.shape[2:])
    weight = weight + 1e-6
    return (values * weight).mean((1, 2, 3)) / weight.mean((1, 2, 3))


def compute_central_differences(image: Tensor) -> tuple[Tensor, Tensor]:
    """Return the x and y differences, each of the size of `image`."""
    padded = F.pad(image, (1, 1, 1, 1), mode="replicate")
    return (
        padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2],
        padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1],
    )


def compute_gradient_norm(image: Tensor) -> Tensor:
    dx, dy = compute_central_differences(image)
    return dx.abs() + dy.abs()


def apply_gaussian_blur(image: Tensor, sigma: float, repeat: Repeat) -> Tensor:
    """Blur a small image by dense matmul, padded by `repeat` so that a tile stays seamless."""
    radius = math.ceil(2.5 * sigma)
    is_offset = bool(repeat.drop or repeat.slide)
    y_matrix, x_matrix = (
        _create_gaussian_matrix(length, None if is_offset else wraps, radius, sigma, image.device)
        for length, wraps in zip(image.shape[2:], (repeat.wraps_y, repeat.wraps_x), strict=True)
    )
    padded = pad_tile(image, repeat, radius) if is_offset else image
    return y_matrix.to(image) @ padded @ x_matrix.to(image).T


@cache_tensors(16)
def _create_gaussian_matrix(
    length: int, wraps: bool | None, radius: int, sigma: float, device: torch.device
) -> Tensor:
    """Return a blur matrix that wraps or reflects, or for padded lines if `wraps` is None."""
    sources = torch.arange(length + 2 * radius)
    if wraps is not None:
        sources = compute_source_indices(range(-radius, length + radius), length, wraps)
    kernel = (-0.5 * (torch.arange(-radius, radius + 1) / sigma).square()).softmax(0)
    matrix = torch.zeros(length, length + 2 * radius * (wraps is None))
    taps = sources.unfold(0, len(kernel), 1)
    return matrix.scatter_add_(1, taps, kernel.expand(length, -1)).to(device)

"""Filters for the synthesis stages: few kernel launches on a GPU, and vectorized on a CPU."""

import torch.nn.functional as F
from torch import Tensor

from ..image.filters import downsample_2x


def apply_blur(image: Tensor, pass_count: int = 1) -> Tensor:
    """Apply `pass_count` 3x3 means, with replicated borders."""
    image = F.pad(image, (pass_count,) * 4, mode="replicate")
    for _ in range(pass_count):
        if image.is_cpu:
            rows = (image[..., :-2, :] + image[..., 1:-1, :]).add_(image[..., 2:, :])
            image = (rows[..., :-2] + rows[..., 1:-1]).add_(rows[..., 2:])
        else:
            image = F.avg_pool2d(image, 3, 1)
    return image.div_(9**pass_count) if image.is_cpu else image


def dilate_lines(image: Tensor, radius: int) -> Tensor:
    """Return the local maximum of the non-negative `image`."""
    if not image.is_cpu:
        return F.max_pool2d(image, 2 * radius + 1, 1, radius)
    image = F.pad(image, (radius,) * 4)
    for _ in range(2 * radius):
        rows = image[..., 1:, :].maximum(image[..., :-1, :])
        image = rows[..., 1:].maximum(rows[..., :-1])
    return image


def pool_blocks(image: Tensor, factor: int) -> Tensor:
    """Average blocks of `factor` pixels per side, a power of 2."""
    if not image.is_cpu:
        return F.avg_pool2d(image, factor)
    return pool_blocks(downsample_2x(image), factor // 2) if factor > 1 else image


def sum_channels(image: Tensor) -> Tensor:
    return image.sum(1, keepdim=True)

"""The queries and keys of the attention: low-frequency DCT coefficients of 8x8 patches."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.tensor_cache import cache_tensors, get_constant

PATCH_SIDE = 8
# Each opponent color axis, with its weight folded in, and its highest total DCT frequency.
COLOR_AXES = (((1 / 3, 1 / 3, 1 / 3), 5), ((0.5, 0.0, -0.5), 1), ((-0.325, 0.65, -0.325), 1))
MEAN_WEIGHT = 0.33
# A patch's contrast is compressed to this power, so that faint content selects bold strokes too.
CONTRAST_POWER = 0.35
CONTRAST_FLOOR, REFERENCE_CONTRAST = 0.02, 0.05


@cache_tensors(4)
def _create_filters(device: torch.device) -> Tensor:
    """Return [D,3,8,8] filters: the three means, then the zero-mean frequencies."""
    phases = (torch.arange(PATCH_SIDE) + 0.5) * (math.pi / PATCH_SIDE)
    window = phases.sin().outer(phases.sin()).sqrt()
    means, frequencies = [], []
    for color_axis, max_frequency in COLOR_AXES:
        axis = torch.tensor(color_axis)[:, None, None]
        means.append(MEAN_WEIGHT * axis * window / window.sum())
        for y in range(max_frequency + 1):
            for x in range(y == 0, max_frequency + 1 - y):
                wave = (y * phases).cos().outer((x * phases).cos()) * window
                wave -= window * wave.sum() / window.sum()
                frequencies.append(axis * wave / (PATCH_SIDE * wave.norm()))
    return torch.stack(means + frequencies).to(device)


def describe_patches(image: Tensor, stride: int) -> Tensor:
    """Return [B * N,D] descriptors of [B,3,H,W] `image`, for the whole patches at `stride`."""
    filters = _create_filters(image.device)
    if image.is_cpu:
        pixels = image.contiguous(memory_format=torch.channels_last)
        rows = F.conv2d(pixels, filters, stride=stride).permute(0, 2, 3, 1).flatten(0, 2)
    else:  # A CUDA convolution would use TF32, whose rounding changes the matches.
        patches = image.unfold(2, PATCH_SIDE, stride).unfold(3, PATCH_SIDE, stride)
        rows = F.linear(patches.permute(0, 2, 3, 1, 4, 5).flatten(3), filters.flatten(1))
        rows = rows.flatten(0, 2)
    detail = rows[:, 3:]
    contrast = torch.linalg.vector_norm(detail, dim=1, keepdim=True).add_(CONTRAST_FLOOR)
    detail.mul_(contrast.div_(REFERENCE_CONTRAST).pow_(CONTRAST_POWER - 1))
    return rows


def describe_tokens(image: Tensor, stride: int) -> Tensor:
    """Return one descriptor per `stride` pixels. With stride 1, each is centered on a corner."""
    before, after = (PATCH_SIDE - stride + 1) // 2, (PATCH_SIDE - stride) // 2
    return describe_patches(F.pad(image, (before, after) * 2, mode="replicate"), stride)


_MEANS_TO_RGB = tuple(
    map(tuple, (MEAN_WEIGHT * torch.tensor([x for x, _ in COLOR_AXES])).inverse().tolist())
)


def compute_mean_colors(descriptors: Tensor) -> Tensor:
    """Return the [B,3,N] mean RGB colors of [B,N,D] `descriptors`."""
    matrix = get_constant(_MEANS_TO_RGB, descriptors).expand(len(descriptors), -1, -1)
    return matrix @ descriptors[..., :3].mT

"""Closed-form descriptors of color and texture, for matching patches."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.tensor_cache import cache_tensors
from ..color.spaces import RGB_TO_OPPONENT, compute_luma, convert_to_opponent
from ..image.filters import (
    apply_box_blur,
    compute_central_differences,
    compute_weighted_mean,
    downsample_2x,
    upsample_bilinear,
)

MAP_STRIDE = 4
POSITION_STRIDE = 8  # Pixels between window positions in the atlas.
ENERGY = 3  # Its channel, in a texture map and in a descriptor.
OCTAVES = 4
PROFILE_SIZE = 3 * OCTAVES
VARIANCE_WEIGHT = 3

# Weights of a descriptor's parts, relative to mean luma.
CHROMA_WEIGHT = 1.3
CHROMA_SHAPE_WEIGHT = 0.6
ENERGY_WEIGHT = 0.8
DIRECTION_WEIGHT = 0.09
FAINT_SHAPE_BOOST = 0.1


def compute_texture_map(image: Tensor, half_size: Tensor | None = None) -> Tensor:
    """Opponent color, energy and gradient direction (as a doubled angle), at stride 4."""
    color = convert_to_opponent(downsample_2x(image) if half_size is None else half_size)
    dx, dy = compute_central_differences(color[:, :1])
    xx, yy = dx * dx, dy * dy
    texture = torch.cat(
        [downsample_2x(x) for x in (color, xx + yy, xx.sub_(yy), dx.mul_(dy).mul_(2))], 1
    )
    # Gradients at half size miss hatching and small text, which the variance detects.
    luma = compute_luma(image, RGB_TO_OPPONENT[0])
    variance = downsample_2x(downsample_2x(luma.square_())) - texture[:, :1].square()
    texture[:, ENERGY, None].add_(variance.clamp_min_(0), alpha=VARIANCE_WEIGHT)
    return texture


def compute_mean_energy(texture: Tensor, weight: Tensor | None) -> Tensor:
    return compute_weighted_mean(texture[:, ENERGY, None].sqrt(), weight)


def compute_activity(texture: Tensor, reference_energy: Tensor) -> Tensor:
    """Return the local gradient magnitude at stride 4; 1 is about the style's mean."""
    return upsample_bilinear(apply_box_blur(downsample_2x(texture[:, ENERGY, None])).sqrt(), 2) / (
        reference_energy + 0.01
    )


def describe_windows(texture: Tensor, cell: int, dense: bool) -> Tensor:
    """[1,D,rows,columns] descriptors of windows two cells wide, one a cell or one every 8 px."""
    step = cell // POSITION_STRIDE
    # CUDA rounds float32 convolutions to ten bits by default, which would change the strokes.
    pooled = texture.double() if texture.is_cuda else texture
    if step > 1:
        pooled = downsample_2x(pooled)
    if step > 2:
        pooled = F.avg_pool2d(pooled, step // 2, 1 if dense else None)
    stride, dilation = (1, step // 2) if dense and step > 1 else (2, 1)
    sums = F.conv2d(
        pooled, _create_descriptor_kernel(pooled.device).to(pooled), None, stride, 0, dilation
    )
    energy, direction, shape = sums[:, 3:4], sums[:, 4:6], sums[:, 6:22]
    direction *= DIRECTION_WEIGHT / (energy + 4e-4)
    energy.clamp_min_(0).sqrt_().mul_(ENERGY_WEIGHT)
    # Amplify faint shapes, so that strokes follow them too.
    shape *= 1 + FAINT_SHAPE_BOOST / (shape.square().sum(1, keepdim=True).sqrt() + 0.04)
    return sums.float()


def compute_texture_profile(half_size: Tensor, weight: Tensor | None) -> tuple[Tensor, Tensor]:
    """Contrast, colorfulness and skew per octave as [B,PROFILE_SIZE], and overall contrast."""
    level, moments = convert_to_opponent(half_size), []
    for _ in range(OCTAVES):
        coarser = downsample_2x(level)
        band = F.interpolate(coarser, scale_factor=2)
        band = level[..., : band.shape[2], : band.shape[3]] - band
        power = band * band
        terms = (power[:, :1], power[:, 1:], power[:, :1] * band[:, :1])
        moments.append(torch.stack([compute_weighted_mean(term, weight) for term in terms]))
        level = coarser
    luma, chroma, cubes = torch.stack(moments, -1) + 1e-5
    skew = (cubes / luma**1.5).tanh()
    profile = torch.cat([luma.log() / 2 + 2.3, chroma.log() / 2 + 4, skew], 1)
    return profile, luma[:, :3].sum(1).sqrt()


@cache_tensors(2)
def _create_descriptor_kernel(device: torch.device) -> Tensor:
    """The linear part of a descriptor: 6 means, 4x4 brightness shape and 2x2 chroma shape."""
    taper = torch.tensor([0.6, 1.0, 1.0, 0.6])
    weights = taper.outer(taper).flatten() / taper.sum() ** 2
    deviations = (torch.eye(16) - weights) * weights.sqrt()[:, None]
    quadrants = deviations.view(2, 2, 2, 2, 16).sum((1, 3)).flatten(0, 1) * CHROMA_SHAPE_WEIGHT
    kernel = torch.zeros(30, 6, 16)
    kernel[range(6), range(6)] = weights
    kernel[1:3] *= CHROMA_WEIGHT
    kernel[6:22, 0], kernel[22:26, 1], kernel[26:30, 2] = deviations, quadrants, quadrants
    return kernel.unflatten(2, (4, 4)).to(device)

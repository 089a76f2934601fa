"""Render a material under one directional light, with a GGX highlight."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..image.repeat import Repeat
from ..pattern.tile import render_pattern, render_unit

LIGHT_DIRECTION = (-0.5, 0.55, 0.67)  # From the upper left, with y up.
LIGHT_INTENSITY, AMBIENT_INTENSITY = 1.3, 0.35
DIELECTRIC_REFLECTANCE = 0.04
MIN_ROUGHNESS = 0.1
GAMMA = 2.2


def render_preview(
    color: Tensor, normal: Tensor, roughness: Tensor, occlusion: Tensor, repeat: Repeat
) -> Tensor:
    """Light [1,C,H,W] maps with OpenGL normals, and tile them 2x2 as a [1,H,W,C] image."""
    height, width = color.shape[2:]
    rows, columns = (
        range(side * (2 if wraps or repeat.mirrored else 1))
        for side, wraps in ((height, repeat.wraps_y), (width, repeat.wraps_x))
    )
    if repeat.mirrored:  # Each reflection faces the light differently.
        normal = render_unit(normal, repeat, is_normal_map=True).movedim(3, 1)
        color, roughness, occlusion = (
            render_unit(x, repeat).movedim(3, 1) for x in (color, roughness, occlusion)
        )
    lit = _shade_pixels(color[:, :3], normal, roughness, occlusion)
    return render_pattern(torch.cat([lit, color[:, 3:]], 1), repeat, rows, columns)


def _shade_pixels(color: Tensor, normal: Tensor, roughness: Tensor, occlusion: Tensor) -> Tensor:
    light = F.normalize(torch.tensor(LIGHT_DIRECTION), dim=0)
    half_vector = F.normalize(light + torch.tensor([0, 0, 1]), dim=0)
    light_cosine, half_cosine = (
        (normal.movedim(1, 3) @ (2 * direction))[:, None].sub_(direction.sum()).relu_()
        for direction in (light, half_vector)
    )
    alpha_squared = roughness.clamp_min(MIN_ROUGHNESS).square_().square_()
    distribution = alpha_squared / (half_cosine.square_() * (alpha_squared - 1) + 1).square_()
    direct = light_cosine.mul_(LIGHT_INTENSITY)
    specular = distribution.mul_(direct).mul_(DIELECTRIC_REFLECTANCE / 4)
    diffuse = direct.add_(occlusion, alpha=AMBIENT_INTENSITY)
    linear = torch.addcmul(specular, color.contiguous().pow(GAMMA), diffuse)
    return linear.clamp_(0, 1).pow_(1 / GAMMA).expand(-1, 3, -1, -1)

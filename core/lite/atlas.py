"""The style's references as one image pyramid, with the attention keys of each level."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.tensor_cache import cache_tensors
from ..color.spaces import compute_luma
from ..image.filters import compute_weighted_mean
from .descriptors import PATCH_SIDE, describe_tokens
from .filters import apply_blur, pool_blocks

GLOBAL_KEY_COUNT = 2304
MIN_ENERGY = 0.003
FAINT_PATCH_ENERGY = 5e-4
PATCH_ENERGY_ALLOWANCE = 0.5  # Relative to the mean.
HIDDEN_PATCH_COST = 1.0  # Hundreds of times the cost of a typical match.


class GlobalKeys(NamedTuple):
    """A query's cost, less a constant, is its product with `weights`, plus `biases`."""

    weights: Tensor  # [K,D + 1]. The last column is the contrast excess.
    biases: Tensor


@dataclass(frozen=True)
class AtlasLevel:
    """A position is the index `y * width + x` of the pixel corner at a patch's center."""

    pixels: Tensor  # [1,3,H,W]
    visibility: Tensor  # [1,1,H,W]: 0 for transparent pixels and between references.
    energy: Tensor  # [1,1,h,w]: the local variance of the full-resolution luma.

    @property
    def width(self) -> int:
        return self.pixels.shape[3]

    @cached_property
    def keys(self) -> Tensor:
        return describe_tokens(self.pixels, 1)

    @cached_property
    def visibility_costs(self) -> Tensor:
        """[1,1,H,W]: in proportion to the hidden part of the patch at each position."""
        padded = F.pad(self.visibility, (PATCH_SIDE // 2, PATCH_SIDE // 2 - 1) * 2)
        for distance in (1, 2, 4):
            rows = padded[..., distance:, :] + padded[..., :-distance, :]
            padded = rows[..., distance:] + rows[..., :-distance]
        return HIDDEN_PATCH_COST * (1 - padded / PATCH_SIDE**2)

    @cached_property
    def contrast_excess(self) -> Tensor:
        """For each position, how far its patch and surroundings exceed the typical contrast."""
        logarithm = (self.energy.clamp_min(0) + MIN_ENERGY).log()
        excess = (logarithm - compute_weighted_mean(logarithm, self.visibility)).relu_()
        excess = F.interpolate(excess, self.pixels.shape[2:], mode="bilinear").flatten()
        patch_energy = self.keys[:, 3:].square().sum(1)
        excess += (patch_energy / (patch_energy.mean() + 1e-6) - PATCH_ENERGY_ALLOWANCE).relu_()
        return excess.mul_(self.cost_scale)

    @cached_property
    def cost_scale(self) -> Tensor:
        """Below 1 for a faint style, in which fixed costs would leave only one patch."""
        return (self.keys[::7, 3:].square().sum(1).mean() / FAINT_PATCH_ENERGY).clamp_max(1)

    @property
    def global_positions(self) -> Tensor:
        """A [rows,columns] grid of positions that every query searches."""
        return _get_global_positions(self.pixels.shape[2], self.width, self.pixels.device)

    @cached_property
    def global_keys(self) -> GlobalKeys:
        positions = self.global_positions.flatten()
        keys, visibility_costs = self.keys[positions], self.visibility_costs.flatten()[positions]
        return GlobalKeys(
            torch.cat([-2 * keys, self.contrast_excess[positions, None]], 1),
            keys.square().sum(1).add_(visibility_costs),
        )


@cache_tensors(16)
def _get_global_positions(height: int, width: int, device: torch.device) -> Tensor:
    lengths = height - PATCH_SIDE, width - PATCH_SIDE
    step = max(1, math.sqrt(math.prod(lengths) / GLOBAL_KEY_COUNT))
    counts = (max(1, round(length / step)) for length in lengths)
    y, x = (
        (2 * torch.arange(count) + 1) * length // (2 * count) + PATCH_SIDE // 2
        for length, count in zip(lengths, counts, strict=True)
    )
    return (y[:, None] * width + x).to(device)


def build_atlas(pixels: Tensor, visibility: Tensor, level_count: int) -> list[AtlasLevel]:
    """Return a pyramid whose level n has 1 / 2**n of the resolution."""
    luma = compute_luma(pixels)
    mean, mean_square = apply_blur(pool_blocks(torch.cat([luma, luma.square()], 1), 8)).split(1, 1)
    levels = [AtlasLevel(pixels.contiguous(), visibility, energy := mean_square - mean.square())]
    for _ in range(level_count - 1):
        pixels, visibility = pool_blocks(pixels, 2), pool_blocks(visibility, 2)
        levels.append(AtlasLevel(pixels, visibility, energy))
    return levels


def stack_references(references: list[Tensor], gap: int) -> Tensor:
    """Stack [1,C,H,W] images from top to bottom, with zeros between and beside them."""
    if len(references) == 1:
        return references[0]
    width = max(x.shape[3] for x in references)
    return torch.cat([F.pad(x, (0, width - x.shape[3], 0, gap)) for x in references], 2)

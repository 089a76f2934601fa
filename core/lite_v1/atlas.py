"""Four rotations of the style, and an index of their windows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.tensor_cache import cache_tensors
from ..image.fast_ops import flatten_pixels, unshuffle_blocks
from ..image.filters import apply_box_blur, downsample_2x
from ..image.repeat import NO_REPEAT, read_pattern_window
from .descriptors import (
    MAP_STRIDE,
    POSITION_STRIDE,
    compute_activity,
    compute_mean_energy,
    compute_texture_map,
    describe_windows,
)

# Angle in degrees, and its cost per pixel of a cell, which favors unrotated patches.
ROTATIONS = ((0, 0.0), (90, 0.0003), (45, 0.0006), (-45, 0.0006))
NOISE_CHANNELS = 8
NOISE_COST = 0.008
HIDDEN_COST = 10.0


class Level(NamedTuple):
    cell: int  # Pixels between windows. A window is twice as wide.
    rotation_count: int  # How many of `ROTATIONS` it may use.
    candidates: int  # About how many windows of the style are searched.
    balance: float  # How strongly rarely used windows are favored.
    restart_cost: float  # The cost of not continuing the coarser level's patch.


# Coarse patches are not rotated, so that a weave or a hatching keeps its direction.
LEVELS = (
    Level(32, 1, 1400, 0.9, 0.0),
    Level(16, 4, 1000, 0.6, 0.008),
    Level(8, 4, 400, 0.4, 0.018),
)


class WindowIndex(NamedTuple):
    descriptors: Tensor  # [positions,D]
    positions: Tensor  # The searched ones, each row * row_stride + column of a top left corner.
    keys: Tensor  # -2 times their descriptors, then a random direction for each, to break ties.
    costs: Tensor  # |descriptor|^2, plus the costs of rotation and of hidden pixels.


@dataclass(frozen=True)
class Atlas:
    row_stride: int  # In positions.
    blocks: Tensor  # [blocks,12]: the pixels, one row for each 2x2 block.
    attributes: Tensor  # [5,4x4 areas]: color, activity and a random priority.
    energy: Tensor
    indexes: tuple[WindowIndex, ...]


def _stack_rotations(image: Tensor) -> Tensor:
    """Return each rotation of `image` about its center, stacked from top to bottom."""
    _, channels, height, width = image.shape
    rotated = image.new_empty(1, channels, len(ROTATIONS), height, width)
    rotated[:, :, 0] = image
    offset = (width - height) // 2
    window = range(offset, offset + height), range(-offset, width - offset)
    read_pattern_window(image.flip(3).mT, NO_REPEAT, *window, out=rotated[:, :, 1])
    x, y = (torch.arange(1 - side, side, 2.0, device=image.device) for side in (width, height))
    angles = [math.radians(degrees) for degrees, _ in ROTATIONS[2:]]
    axes = x.new_tensor(
        [
            [[math.cos(a) / width, math.sin(a) / height] for a in angles],
            [[-math.sin(a) / width, math.cos(a) / height] for a in angles],
        ]
    )[:, :, None, None]
    grid = x[:, None] * axes[0]
    grid = (grid.flatten(2) + y[:, None] * axes[1].expand_as(grid).flatten(2)).unflatten(2, (-1, 2))
    diagonal = F.grid_sample(image.expand(2, -1, -1, -1), grid, "bilinear", "reflection", False)
    rotated[0, :, 2:] = diagonal.transpose(0, 1)
    return rotated.flatten(2, 3)


def build_atlas(style: Tensor, alpha: Tensor | None = None) -> Atlas:
    """The sides of `style` are multiples of 8, and at least 96."""
    rotated = _stack_rotations(style)
    half_size = downsample_2x(rotated)
    texture = compute_texture_map(rotated, half_size)
    alpha = None if alpha is None else downsample_2x(downsample_2x(_stack_rotations(alpha)))
    indexes = tuple(_build_index(texture, alpha, level) for level in LEVELS)
    energy = compute_mean_energy(texture, alpha)
    priorities = _create_priorities(*texture.shape[2:]).to(texture.device)
    attributes = torch.cat(
        [downsample_2x(half_size), compute_activity(texture, energy), priorities], 1
    )[0].flatten(1)
    return Atlas(
        style.shape[3] // POSITION_STRIDE, unshuffle_blocks(rotated), attributes, energy, indexes
    )


@cache_tensors(8)
def _create_priorities(rows: int, columns: int) -> Tensor:
    """Where patches overlap, the higher priority shows, which makes the seams irregular."""
    return apply_box_blur(
        torch.randn(1, 1, rows, columns, generator=torch.Generator().manual_seed(0))
    )


def _build_index(texture: Tensor, alpha: Tensor | None, level: Level) -> WindowIndex:
    span, step = 2 * level.cell // MAP_STRIDE, POSITION_STRIDE // MAP_STRIDE
    overhang = (0, span - step) * 2
    height = texture.shape[2] // len(ROTATIONS)
    rotated = F.pad(texture[:, :, : level.rotation_count * height], overhang)
    descriptors = flatten_pixels(describe_windows(rotated, level.cell, dense=True))
    size = height // step, texture.shape[3] // step
    positions, costs, noise = (x.to(texture.device) for x in _get_candidates(*size, level))
    keys = descriptors[positions]
    costs = costs + keys.square().sum(1)
    if alpha is not None:
        hidden_fractions = F.avg_pool2d(F.pad(1 - alpha, overhang), span, step)
        costs += HIDDEN_COST * hidden_fractions.flatten()[positions]
    return WindowIndex(descriptors, positions, torch.cat([-2 * keys, noise], 1), costs)


@cache_tensors(24)
def _get_candidates(height: int, row_stride: int, level: Level) -> tuple[Tensor, Tensor, Tensor]:
    """Return evenly spaced positions, their rotation costs, and their noise."""
    counts = [side - 2 * level.cell // POSITION_STRIDE + 1 for side in (height, row_stride)]
    step = max(1, math.sqrt(level.rotation_count * math.prod(counts) / level.candidates))
    rows, columns = (torch.arange(0, side, step).long().clamp_max(side - 1) for side in counts)
    grid = (rows[:, None] * row_stride + columns).flatten()
    positions = torch.cat(
        [grid + rotation * height * row_stride for rotation in range(level.rotation_count)]
    )
    costs = torch.tensor([cost * level.cell for _, cost in ROTATIONS[: level.rotation_count]])
    costs = costs.repeat_interleave(len(grid))
    noise = torch.randn(len(positions), NOISE_CHANNELS, generator=torch.Generator().manual_seed(0))
    return positions, costs, NOISE_COST * F.normalize(noise)

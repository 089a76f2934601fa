"""Rebuild the content from the style's patches, in stages from coarse to fine.

Level n has 1 / 2**n of the working resolution. Each stage restores the content in the image so
far, selects a patch per token by attention, and blends the patches into the next image.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from ..base.progress import Progress
from ..base.tensor_cache import cache_tensors, get_constant, get_fixed_noise
from ..image.filters import upsample_bilinear
from ..image.lazy_image import LazyImage
from .atlas import AtlasLevel
from .attention import KeyCosts, PatchAttention, compute_key_costs
from .cells import CellGrid
from .conditions import Conditions, RestorationGains, reduce_chroma, restore_content
from .descriptors import PATCH_SIDE, describe_patches
from .filters import pool_blocks
from .geometry import CELL_SIDE
from .positions import scale_positions, subdivide_tokens
from .voting import blend_patches

MARGIN_PIXELS = 24  # At each level: the receptive field of one step.
NOISE_STD = 0.08


class Stage(NamedTuple):
    level: int
    stride: int  # Of the tokens, in pixels of the level.
    overlap: int
    is_global: bool  # Whether each token also searches the whole atlas.
    gains: RestorationGains


STAGES = (
    Stage(3, 2, 4, True, RestorationGains(0.5, 1, 0.4)),
    Stage(3, 2, 4, True, RestorationGains(0.4, 1, 0.5)),
    Stage(2, 2, 4, True, RestorationGains(0.4, 1, 0.5)),
    Stage(2, 2, 4, False, RestorationGains(0.3, 1, 0.5)),
    Stage(1, 4, 2, True, RestorationGains(0.3, 1, 0.55)),
    Stage(1, 4, 2, False, RestorationGains(0.1, 0.9, 0.4)),
)
DRAFT_STAGES = STAGES[:3]
SMALL_DRAFT_STAGES = STAGES[0], STAGES[2]._replace(stride=4, overlap=2)


class State(NamedTuple):
    image: LazyImage
    positions: LazyImage


@dataclass(frozen=True, kw_only=True)
class SynthesisInput:
    grid: CellGrid
    conditions: Mapping[int, LazyImage]  # By level.
    atlas: Sequence[AtlasLevel]
    sample_points: Tensor  # [B,N,2] fractions of the height and width, where the content counts.
    sample_weights: Tensor
    structure: float  # 1 by default, and lower for a more abstract image.
    seed: int


def upsample_state(
    image: Tensor, positions: Tensor, atlas: AtlasLevel, factor: int = 2
) -> tuple[Tensor, Tensor]:
    """Return the state at the finer level `atlas`, whose patches supply the new detail."""
    positions = scale_positions(positions, atlas.width // factor, factor)
    stride = factor * image.shape[2] // positions.shape[2]
    blended = blend_patches(atlas.pixels, positions, stride, 2, upsample_bilinear(image, factor))
    return upsample_bilinear(image - pool_blocks(blended, factor), factor).add_(blended), positions


def synthesize_image(
    attention: PatchAttention, inputs: SynthesisInput, stages: Sequence[Stage], progress: Progress
) -> State:
    image = _create_initial_image(inputs, stages[0].level)
    positions: list[LazyImage] = []  # Empty before the first stage.
    for index, stage in enumerate(stages):
        atlas, conditions = inputs.atlas[stage.level], inputs.conditions[stage.level]
        map_blocks = partial(
            inputs.grid.map_blocks,
            margin=(MARGIN_PIXELS << stage.level) // CELL_SIDE,
            check_interrupt=partial(progress, index / len(stages)),
        )
        prepare = partial(_prepare_queries, stage, atlas, inputs.structure)
        image, *positions = map_blocks(prepare, [conditions, image, *positions])
        if stage.is_global:
            queries = _sample_queries(image, inputs.sample_points)
            key_costs = compute_key_costs(queries, inputs.sample_weights, atlas)
        match = partial(_match_patches, attention, stage, atlas, key_costs)
        image, *positions = map_blocks(match, [conditions, image, *positions])
    return State(image, *positions)


def _create_initial_image(inputs: SynthesisInput, level: int) -> LazyImage:
    """Noise keeps a flat region from selecting one patch throughout."""
    guide = Conditions.from_channels(inputs.conditions[level].materialize()).guide
    image = guide.add(get_fixed_noise(guide.shape[2:], guide.device, inputs.seed), alpha=NOISE_STD)
    return LazyImage.from_tensor(image, inputs.grid.repeat)


def _prepare_queries(
    stage: Stage,
    atlas: AtlasLevel,
    structure: float,
    conditions: Tensor,
    image: Tensor,
    positions: Tensor | None = None,
) -> list[Tensor]:
    if positions is not None:
        if image.shape[2] < conditions.shape[2]:
            image, positions = upsample_state(image, positions, atlas)
        if positions.shape[2] * stage.stride < image.shape[2]:
            positions = subdivide_tokens(positions, 2 * stage.stride, atlas.width)
    maps = Conditions.from_channels(conditions)
    image = restore_content(image, maps, stage.level, stage.gains, structure)
    return [image] if positions is None else [image, positions]


def _sample_queries(image: LazyImage, points: Tensor) -> Tensor:
    centers = (points * get_constant(image.size, points)).long()[..., None]
    offsets, limits = _get_patch_offsets(*image.size, points.device)
    y, x = (centers + offsets).clamp_(*limits).unbind(2)
    indices = x[:, :, None].add(y[..., None], alpha=image.size[1]).flatten(1)[:, None]
    patches = image.materialize().flatten(2).gather(2, indices.expand(-1, 3, -1))
    queries = describe_patches(patches.unflatten(2, (-1, PATCH_SIDE)), PATCH_SIDE)
    return queries.unflatten(0, points.shape[:2])


@cache_tensors(16)
def _get_patch_offsets(height: int, width: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return a patch's offsets from its center, and the minimum and maximum of y and x."""
    limits = torch.tensor([[0, 0], [height - 1, width - 1]])[..., None]
    return (torch.arange(PATCH_SIDE) - PATCH_SIDE // 2).to(device), limits.to(device)


def _match_patches(
    attention: PatchAttention,
    stage: Stage,
    atlas: AtlasLevel,
    key_costs: KeyCosts,
    conditions: Tensor,
    image: Tensor,
    positions: Tensor | None = None,
) -> list[Tensor]:
    guide = Conditions.from_channels(conditions).guide
    positions, color_shifts = attention(
        image, guide, positions, atlas, key_costs, stage.stride, stage.is_global
    )
    blended = blend_patches(
        atlas.pixels, positions, stage.stride, stage.overlap, image, reduce_chroma(color_shifts)
    )
    return [blended, positions]

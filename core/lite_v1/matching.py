"""Select a style patch for each corner of a grid over the content, from coarse to fine."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.progress import Progress, scale_progress
from ..base.tensor_cache import cache_tensors
from ..image.fast_ops import apply_linear, flatten_pixels
from ..image.lazy_image import LazyImage
from ..image.repeat import Repeat
from ..image.windows import Size, split_range
from .atlas import LEVELS, NOISE_CHANNELS, Atlas, WindowIndex
from .descriptors import (
    ENERGY,
    MAP_STRIDE,
    POSITION_STRIDE,
    compute_activity,
    compute_mean_energy,
    describe_windows,
)

NOISE_PERIOD = 101
RESTART_FACTOR = 1.5
BALANCE_TEMPERATURE = 0.01
BALANCE_ROUNDS = 3
BALANCE_QUERIES = 128
COSTS_PER_PASS = 2**21
PADDING_COST = 1e9
ARGMIN_GROUP = 32


class Matches(NamedTuple):
    """The atlas position for each corner of the coarsest and the finest grid."""

    coarse: Tensor
    fine: Tensor
    activity: Tensor  # The content's, at stride 4.


class MatchBias(NamedTuple):
    """The whole image's effect on each match."""

    gain: Tensor  # On the content's energy, so that its range matches the style's.
    penalties: tuple[Tensor, ...]  # For each level, on the windows that too many cells select.


def create_noise(size: Size, seed: int, repeat: Repeat) -> LazyImage:
    """It depends only on `seed` and position, so a preview and its print agree."""
    noise = LazyImage.from_tensor(_create_directions(seed), Repeat())
    return LazyImage(size, repeat, noise.read_periodic) if repeat.wraps else noise


@cache_tensors(2)
def _create_directions(seed: int) -> Tensor:
    generator = torch.Generator().manual_seed(seed)
    noise = torch.randn(1, NOISE_CHANNELS, NOISE_PERIOD, NOISE_PERIOD, generator=generator)
    return noise / noise.square().sum(1, keepdim=True).sqrt()


def match_patches(
    texture: Tensor,
    noise: Tensor,
    atlas: Atlas,
    weight: Tensor | None,
    bias: MatchBias | None,
    progress: Progress,
) -> tuple[Matches, MatchBias]:
    """`noise` has one value for each corner of the finest grid."""
    gain = (
        bias.gain
        if bias
        else (atlas.energy / (compute_mean_energy(texture, weight) + 1e-6)).clamp(0.5, 3)
    )
    texture = torch.cat([texture[:, :ENERGY], texture[:, ENERGY:] * gain**2], 1)
    grids: list[Tensor] = []
    all_penalties = list(bias.penalties) if bias else []
    for level, index in zip(LEVELS, atlas.indexes, strict=True):
        padded = F.pad(texture, (level.cell // MAP_STRIDE,) * 4, mode="replicate")
        described = describe_windows(padded, level.cell, dense=False)
        queries = flatten_pixels(described).unflatten(0, described.shape[2:])
        step = level.cell // LEVELS[-1].cell
        if not bias:
            all_penalties.append(
                _compute_usage_penalties(
                    _select_visible_queries(queries, weight), index, level.balance
                )
            )
        penalties = all_penalties[len(grids)]
        # Each level has four times the corners of the last.
        report = scale_progress(progress, 1 / (2 * step) ** 2 if grids else 0, 1 / step**2)
        best = _search_keys(
            queries.flatten(0, 1), noise[0, :, ::step, ::step], index, penalties, report
        )
        best = best.view(queries.shape[:2])
        chosen = index.positions[best]
        if grids:
            inherited = _continue_parents(
                grids[-1], level.cell // POSITION_STRIDE, atlas.row_stride
            )
            restart = level.restart_cost + penalties[best].clamp_min(0)
            chosen = _select_cheapest(
                queries, torch.cat([chosen[..., None], inherited], 2), index, restart
            )
        grids.append(chosen)
    matches = Matches(grids[0], grids[-1], compute_activity(texture, atlas.energy)[0, 0])
    return matches, MatchBias(gain, tuple(all_penalties))


def _search_keys(
    queries: Tensor, noise: Tensor, index: WindowIndex, penalties: Tensor, progress: Progress
) -> Tensor:
    """Return the index of each query's cheapest key."""
    # Squared distance, tie-breaking noise and costs, all as one matrix product.
    queries = torch.cat([queries, noise.flatten(1).T], 1)
    padding = -len(penalties) % ARGMIN_GROUP
    keys = F.pad(index.keys, (0, 0, 0, padding))
    costs = F.pad(index.costs + penalties, (0, padding), value=PADDING_COST)
    parts = split_range(range(len(queries)), COSTS_PER_PASS // len(keys))
    best = []
    for part in parts:
        progress(part.start / len(queries))
        best.append(_compute_argmin(apply_linear(queries[part.start : part.stop], keys, costs)))
    return torch.cat(best)


def _compute_argmin(costs: Tensor) -> Tensor:
    """Reduce in two stages, because amin is vectorized on the CPU and argmin is not."""
    groups = costs.unflatten(1, (-1, ARGMIN_GROUP))
    group = groups.amin(2).argmin(1)
    members = groups[torch.arange(len(costs), device=costs.device), group]
    return group * ARGMIN_GROUP + members.argmin(1)


def _select_visible_queries(queries: Tensor, weight: Tensor | None) -> Tensor:
    if weight is None:
        return queries.flatten(0, 1)
    weights = F.interpolate(weight, size=queries.shape[:2])[0, 0]
    return queries[weights >= weights.amax() / 2]


def _compute_usage_penalties(queries: Tensor, index: WindowIndex, balance: float) -> Tensor:
    """Apply damped Sinkhorn steps."""
    sample = queries[:: math.ceil(len(queries) / BALANCE_QUERIES)]
    costs = apply_linear(F.pad(sample, (0, NOISE_CHANNELS)), index.keys, index.costs)
    # The floor avoids denormal numbers, which are very slow.
    affinity = costs.sub_(costs.amin(1, True)).mul_(-1 / BALANCE_TEMPERATURE).clamp_min_(-30).exp_()
    scaling = torch.ones_like(index.costs)
    for _ in range(BALANCE_ROUNDS):
        usage = (
            scaling * ((affinity @ scaling).reciprocal() @ affinity) * (len(scaling) / len(sample))
        )
        scaling = scaling * (usage + 0.05) ** -balance
    return -BALANCE_TEMPERATURE * scaling.log()


def _continue_parents(parents: Tensor, cell: int, row_stride: int) -> Tensor:
    """Return the positions that continue the four nearest parents of each finer corner."""
    (parent_rows, y), (parent_columns, x) = (
        _get_parent_indices(n, cell, parents.device) for n in parents.shape
    )
    rows = parents[parent_rows] + (y * row_stride)[..., None]
    return rows[..., parent_columns].add_(x).permute(1, 3, 0, 2).flatten(2)


@cache_tensors(16)
def _get_parent_indices(count: int, cell: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """[2,lines]: the nearest coarser lines to each finer one, and its offset from each."""
    lines = torch.arange(2 * count - 1, device=device)
    nearest = torch.stack([lines // 2, (lines + 1) // 2])
    return nearest, (lines - 2 * nearest + 1) * cell


def _select_cheapest(
    queries: Tensor, candidates: Tensor, index: WindowIndex, restart: Tensor
) -> Tensor:
    differences = F.embedding(candidates, index.descriptors).sub_(queries[:, :, None])
    costs = differences.square_().sum(-1)
    costs[..., 0] = RESTART_FACTOR * costs[..., 0] + restart
    return candidates.gather(-1, costs.argmin(-1, keepdim=True))[..., 0]

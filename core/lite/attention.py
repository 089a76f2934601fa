"""Hard cross-attention from the image's tokens to the style's patches, with entropy-gated heads."""

import math
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..base.chunks import join_chunks
from ..base.tensor_cache import get_constant, get_fixed_noise
from .atlas import AtlasLevel
from .descriptors import compute_mean_colors, describe_tokens
from .filters import apply_blur
from .positions import pad_offsets

QUERIES_PER_CPU_PASS = 256  # Their scores fit in a CPU's cache.
SCORES_PER_PASS = 2**27
SINKHORN_STEPS = 4
BALANCE_EXPONENT = 0.8
USAGE_FLOOR = 0.2  # Limits the reward for an unused key.
COHERENCE_DISCOUNT = 0.68  # Of the cost of a candidate that all four neighbors continue.
# The fraction of its error in mean color that a patch corrects: in detailed and smooth areas.
COLOR_SHIFTS = (0.2, 0.55)
SMOOTH_CONTRAST, SMOOTH_AREA_COST = 0.025, 1.1e-3
KEY_JITTER = 3.5e-4
TEMPERATURE = 5e-4
GATE_BIAS, GATE_SLOPE = -1.1, 3.0
NEIGHBORS = ((1, 1), (0, 1), (2, 1), (1, 0), (1, 2))  # In a padded map; the token itself is first.


class Matches(NamedTuple):
    positions: Tensor
    color_shifts: Tensor  # [B,3,rows,columns]


class KeyCosts(NamedTuple):
    """The fields are [B,keys]."""

    global_keys: Tensor
    all_keys: Tensor  # Interpolated between the global keys.


def compute_key_costs(queries: Tensor, weights: Tensor, atlas: AtlasLevel) -> KeyCosts:
    """Return costs that spread [B,N,D] `queries` with [B,N] `weights` over the atlas (Sinkhorn)."""
    keys, biases = atlas.global_keys
    distances = F.linear(queries, keys[:, :-1], biases)
    best = distances.amin(2, keepdim=True)
    errors = queries.square().sum(2, keepdim=True).add_(best)
    negative_temperature = errors.mean(1, keepdim=True).mul_(-0.5).sub_(1e-5)
    kernel = distances.sub_(best).div_(negative_temperature).clamp_min_(-30).exp_()
    scaling = torch.ones_like(kernel[:, :1])
    masses = (weights * len(keys) / weights.sum(1, keepdim=True))[:, None]
    floor = get_constant((USAGE_FLOOR,), kernel)
    for _ in range(SINKHORN_STEPS):
        usage = floor.addcmul(scaling, (masses / (scaling @ kernel.mT)) @ kernel)
        scaling /= usage.pow_(BALANCE_EXPONENT)
    costs = scaling.log_().mul_(negative_temperature)[:, 0]
    grid = costs.view(-1, 1, *atlas.global_positions.shape)
    smooth = F.interpolate(apply_blur(grid), atlas.pixels.shape[2:], mode="bilinear")
    # Fixed jitter breaks ties between similar keys in the same way for a preview and its print.
    costs.addcmul_(get_fixed_noise(biases.shape, costs.device), atlas.cost_scale, value=KEY_JITTER)
    return KeyCosts(costs, smooth.add_(atlas.visibility_costs).flatten(1))


def find_best_keys(
    queries: Tensor, excess_costs: Tensor, atlas: AtlasLevel, key_costs: KeyCosts
) -> Tensor:
    """Return the position of the best global key for each of the [B,N,D] `queries`."""
    positions, (weights, biases) = atlas.global_positions, atlas.global_keys
    # With two more columns, one product gives the whole cost, less a constant.
    biases = (biases + key_costs.global_keys)[..., None]
    keys = torch.cat([weights.expand(len(biases), -1, -1), biases], 2)
    queries = F.pad(torch.cat([queries, excess_costs[..., None]], 2), (0, 1), value=1)

    def search_keys(chunk: Tensor) -> Tensor:
        costs = (keys @ chunk.mT).unflatten(1, positions.shape)
        # Unlike argmin, amin is vectorized, so it reduces the rows first.
        column = costs.amin(1).min(1).indices
        row_costs = costs.gather(2, column[:, None, None].expand(-1, len(positions), 1, -1))
        return positions[row_costs.min(1).indices[:, 0], column]

    query_count = QUERIES_PER_CPU_PASS if keys.is_cpu else SCORES_PER_PASS // biases.numel()
    return join_chunks(map(search_keys, queries.split(query_count, 1)), 1, queries.shape[1])


class EntropyGate(nn.Module):
    """Weight two heads per token: the one whose attention has the lower entropy counts more."""

    def forward(self, costs: Tensor) -> Tensor:
        """Combine [2,...,candidates,N] `costs` into [...,candidates,N]."""
        log_weights = (costs / -TEMPERATURE).log_softmax(-2).clamp_min_(-30)
        first, second = log_weights.exp().mul_(log_weights).sum(-2, keepdim=True)
        slope = GATE_SLOPE / math.log(costs.shape[-2])
        gate = get_constant((GATE_BIAS,), costs).add(second - first, alpha=slope).sigmoid_()
        return costs[0].lerp(costs[1], gate)


class PatchAttention(nn.Module):
    """One head's queries describe the image so far, and the other's describe the guide.

    Each token attends to a few candidates: its own patch, its neighbors' continuations, and the
    best global key or shifts by one pixel.
    """

    def __init__(self) -> None:
        super().__init__()
        self.gate = EntropyGate()

    def forward(
        self,
        image: Tensor,
        guide: Tensor,
        positions: Tensor | None,
        atlas: AtlasLevel,
        key_costs: KeyCosts,
        stride: int,
        is_global: bool,
    ) -> Matches:
        shape = len(image), -1, image.shape[2] // stride, image.shape[3] // stride
        queries = describe_tokens(torch.cat([image, guide]), stride).unflatten(0, (2, *shape[:2]))
        # In a smooth area, such as sky, the style's boldest marks would read as objects.
        contrast = torch.linalg.vector_norm(queries[1, ..., 3:], dim=2)
        smoothness = contrast.div_(SMOOTH_CONTRAST).pow_(4).add_(1).reciprocal_()
        excess_costs = SMOOTH_AREA_COST * smoothness
        select = partial(self._select, queries, excess_costs, atlas, key_costs, stride)
        if is_global:
            proposals = find_best_keys(queries[0], excess_costs, atlas, key_costs).view(shape)
            positions = select(proposals if positions is None else positions, proposals)
        assert positions is not None
        shifts = get_constant((1, -1, atlas.width, -atlas.width), positions)[:, None, None]
        positions = select(positions, positions + shifts)
        difference = queries[0] - F.embedding(positions.flatten(1), atlas.keys)
        detailed_shift, smooth_shift = get_constant(COLOR_SHIFTS, smoothness)
        shift = detailed_shift.lerp(smooth_shift, smoothness[:, None])
        return Matches(positions, (shift * compute_mean_colors(difference)).view(shape))

    def _select(
        self,
        queries: Tensor,
        excess_costs: Tensor,
        atlas: AtlasLevel,
        key_costs: KeyCosts,
        stride: int,
        positions: Tensor,
        proposals: Tensor,
    ) -> Tensor:
        offsets, grid = pad_offsets(positions, stride, atlas.width, 1)
        height, width = grid.shape
        continued = torch.cat(
            [offsets[..., y : y + height, x : x + width] for y, x in NEIGHBORS], 1
        )
        candidates = torch.cat([continued.add_(grid), proposals], 1).flatten(2)
        candidates.clamp_(0, len(atlas.keys) - 1)
        keys = F.embedding(candidates, atlas.keys)
        distances = torch.linalg.vector_norm(keys - queries[:, :, None], dim=4).square_()
        is_continued = candidates[:, :, None] == candidates[:, None, 1 : len(NEIGHBORS)]
        support = is_continued.sum(2, dtype=distances.dtype)
        costs = key_costs.all_keys.gather(1, candidates.flatten(1)).view_as(candidates)
        costs.addcmul_(self.gate(distances), torch.rsub(support, 1, alpha=COHERENCE_DISCOUNT / 4))
        costs.addcmul_(excess_costs[:, None], atlas.contrast_excess[candidates])
        return candidates.gather(1, costs.min(1, keepdim=True).indices).view_as(positions)

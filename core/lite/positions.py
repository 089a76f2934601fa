"""Maps of atlas positions, [B,1,rows,columns] in int64, with one position per token."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.tensor_cache import cache_tensors


@cache_tensors(64)
def get_token_grid(
    row_count: int, column_count: int, stride: int, width: int, device: torch.device
) -> Tensor:
    """Return the positions that copy one region of an atlas of `width` without distortion."""
    y, x = (
        torch.arange(n, device=device) * stride + stride // 2 for n in (row_count, column_count)
    )
    return y[:, None] * width + x


def _get_grid_like(positions: Tensor, stride: int, width: int) -> Tensor:
    row_count, column_count = positions.shape[2:]
    return get_token_grid(row_count, column_count, stride, width, positions.device)


def scale_positions(positions: Tensor, width: int, factor: int) -> Tensor:
    """Return `positions` in an atlas that has `factor` times the resolution."""
    return factor**2 * positions - (factor**2 - factor) * (positions % width)


def subdivide_tokens(positions: Tensor, stride: int, width: int) -> Tensor:
    """Split each token into 2x2 tokens of half the `stride` that copy the same pixels."""
    offsets = positions - _get_grid_like(positions, stride, width)
    offsets = offsets[..., None, :, None].expand(-1, -1, -1, 2, -1, 2).flatten(4).flatten(2, 3)
    return offsets + _get_grid_like(offsets, stride // 2, width)


def pad_offsets(positions: Tensor, stride: int, width: int, margin: int) -> tuple[Tensor, Tensor]:
    """Return the padded offsets from the token grid, and that grid."""
    grid = _get_grid_like(positions, stride, width)
    return F.pad(positions - grid, (margin,) * 4, mode="replicate"), grid

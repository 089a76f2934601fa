"""Find the strip of an image that best covers the seam between its right and left edges."""

import functools

import numpy as np
import torch
from torch import Tensor

from ..image.repeat import Repeat
from ..image.resample import downsample_batch
from .min_cost_path import compute_path_costs

SEARCH_SIZE = 96
SEARCH_STRIDE = 2


def find_patch(tiles: Tensor, radius: int, repeat: Repeat) -> tuple[int, int]:
    """Return the center column and the vertical shift of the best strip of width `2 * radius`.

    The choice is common to all [B,C,H,W] `tiles`.
    """
    height, width = tiles.shape[2:]
    thumbnails = downsample_batch(tiles, (SEARCH_SIZE, SEARCH_SIZE)).contiguous()
    band_width = max(1, min(SEARCH_SIZE // 2, round(radius / width * SEARCH_SIZE)))
    centers = torch.arange(band_width, SEARCH_SIZE - band_width + 1, SEARCH_STRIDE)
    shifts = torch.arange(0, SEARCH_SIZE if repeat.wraps_y else 1, SEARCH_STRIDE)
    costs = functools.reduce(
        np.add, (_compute_strip_costs(x, band_width, centers, shifts, repeat) for x in thumbnails)
    )
    margin = band_width // 5  # Columns excluded from the path at each side of a band.
    path_costs = [
        compute_path_costs(costs[:, start + margin : start + band_width - margin])
        for start in (0, band_width)
    ]
    best_index = int((path_costs[0] + path_costs[1]).argmin())
    center = round(int(centers[best_index // len(shifts)]) * width / SEARCH_SIZE)
    shift = round(int(shifts[best_index % len(shifts)]) * height / SEARCH_SIZE)
    return min(max(center, radius), width - radius), shift


def _compute_strip_costs(
    thumbnail: Tensor, band_width: int, centers: Tensor, shifts: Tensor, repeat: Repeat
) -> np.ndarray:
    """Return [rows,strip columns,candidates]: each strip's difference from the seam's strip."""
    # [C,rows,strip columns,centers,shifts]
    row_indices = (torch.arange(SEARCH_SIZE)[:, None] - shifts) % SEARCH_SIZE
    strips = thumbnail[:, :, torch.arange(-band_width, band_width)[:, None] + centers][
        :, row_indices
    ].movedim(2, 4)
    next_tile_band = thumbnail[..., :band_width].roll(round(repeat.drop * SEARCH_SIZE), 1)
    seam_strip = torch.cat([thumbnail[..., -band_width:], next_tile_band], 2)
    return strips.sub_(seam_strip[..., None, None]).abs_().sum(0).flatten(2).numpy()

"""The network's input: a downsampled image of bounded size, with pixel weights."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ..image.alpha import fill_transparent
from ..image.filters import compute_weighted_mean
from ..image.lazy_image import LazyImage
from ..image.readers import premultiply_weight
from ..image.repeat import Repeat
from ..image.resample import resample_lazily
from .config import TOKEN_STRIDE

MIN_SIDE_CELLS = 4
# Unselected pixels get a small weight, so that the grade is defined at every position.
WEIGHT_FLOOR = 1e-4
RINGING_THRESHOLD = 0.02  # Coverage below this is ringing of the resampling kernel.


class Thumbnail(NamedTuple):
    color: Tensor
    weight: Tensor  # [B,1,H,W] weights in the statistics. The maximum is about 1.

    def compute_mean(self, maps: Tensor) -> Tensor:
        """Return the [B,1,1,1] weighted mean of `maps`."""
        return compute_weighted_mean(maps, self.weight)[:, None, None, None]


def compute_thumbnail_size(size: tuple[int, int], repeat: Repeat, side: float) -> tuple[int, int]:
    """Return a size of area near `side`², whose sides and repeat offset are whole cells."""
    side_cells = max(MIN_SIDE_CELLS, side / TOKEN_STRIDE)
    stretch = min(
        max(math.sqrt(size[0] / size[1]), MIN_SIDE_CELLS / side_cells), side_cells / MIN_SIDE_CELLS
    )
    rows, columns = (
        TOKEN_STRIDE * multiple * round(cells / multiple)
        for cells, multiple in (
            (side_cells * stretch, repeat.drop.denominator),
            (side_cells / stretch, repeat.slide.denominator),
        )
    )
    return rows, columns


def make_thumbnail(color: LazyImage, weight: LazyImage | None, side: float) -> Thumbnail:
    """Downsample `color` to about `side` squared pixels."""
    size = compute_thumbnail_size(color.size, color.repeat, side)
    if weight is None:
        pixels = resample_lazily(color, size).materialize().clamp(0, 1)
        return Thumbnail(pixels, torch.ones_like(pixels[:, :1]))
    # Premultiply and then fill, so that pixels with zero weight have no effect.
    sums, coverage = (
        resample_lazily(premultiply_weight(color, weight), size).materialize().split([3, 1], 1)
    )
    peak = coverage.amax((2, 3), keepdim=True).clamp_min(1e-20)
    valid_weight = (coverage / peak - RINGING_THRESHOLD).relu()
    pixels = fill_transparent((sums / coverage.clamp_min(1e-20)).clamp(0, 1), valid_weight)
    floor = WEIGHT_FLOOR * valid_weight.mean((2, 3), keepdim=True).clamp_min(1e-6)
    return Thumbnail(pixels, valid_weight + floor)

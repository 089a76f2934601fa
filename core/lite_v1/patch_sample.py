"""A sample of an image that is too large to materialize, for its statistics."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..color.spaces import sample_stratified_indices
from ..image.lazy_image import LazyImage
from ..image.resample import TRIANGLE, resample_lazily
from ..image.windows import limit_size

PATCHES_PER_SIDE = 8
PATCH_SIDE = 128
# Adjacent patches form false edges, so their borders are excluded.
BORDER_WIDTH = 16
PREVIEW_PIXELS = 256**2


class PatchSample(NamedTuple):
    image: Tensor
    weight: Tensor
    inside: Tensor  # 0 on the patches' borders.


def sample_patches(image: LazyImage, weight: LazyImage | None) -> PatchSample:
    """Sample patches in proportion to `weight`, and tile them into one image."""
    preview_size = limit_size(image.size, PREVIEW_PIXELS)
    weights = torch.ones(math.prod(preview_size))
    if weight is not None:
        weights = (
            resample_lazily(weight, preview_size, TRIANGLE).materialize().flatten().cpu() + 1e-9
        )
    windows = []
    for index in sample_stratified_indices(weights, PATCHES_PER_SIDE**2).tolist():
        cells = zip(divmod(index, preview_size[1]), image.size, preview_size, strict=True)
        top, left = (
            int((cell + 0.5) * side / count) - PATCH_SIDE // 2 for cell, side, count in cells
        )
        windows.append((range(top, top + PATCH_SIDE), range(left, left + PATCH_SIDE)))

    def join_patches(source: LazyImage) -> Tensor:
        patches = [source.read_periodic(*window) for window in windows]
        starts = range(0, len(patches), PATCHES_PER_SIDE)
        return torch.cat([torch.cat(patches[n : n + PATCHES_PER_SIDE], 3) for n in starts], 2)

    sample = join_patches(image)
    inside = F.pad(
        sample.new_ones(PATCH_SIDE - 2 * BORDER_WIDTH, PATCH_SIDE - 2 * BORDER_WIDTH),
        (BORDER_WIDTH,) * 4,
    )
    inside = inside.repeat(1, 1, PATCHES_PER_SIDE, PATCHES_PER_SIDE)
    return PatchSample(sample, inside if weight is None else inside * join_patches(weight), inside)

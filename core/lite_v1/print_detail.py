"""The style's frequencies above its working size, placed by the same matches."""

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.progress import InterruptCheck
from ..base.tensor_cache import cache_tensors
from ..image.lazy_image import LazyImage
from ..image.resample import PIXELS_PER_READ, resample_lazily
from ..image.windows import Size, crop_window, expand_range, offset_window, split_into_bands
from .atlas import ROTATIONS
from .canvas import Overlaps

MAX_FACTOR = 8
# At a byte for each channel of each rotation, this is 300 MB.
MAX_DETAIL_PIXELS = 25_000_000


@dataclass(frozen=True)
class DetailAtlas:
    factor: int  # Its resolution, as a multiple of the working size.
    blocks: Tensor  # int8 levels, [blocks,3,pixels]: one row for each of the atlas's 2x2 blocks.

    def render_detail(
        self, overlaps: Overlaps, weights: Tensor, rows: range, columns: range
    ) -> Tensor:
        """[1,3,H,W] detail, at this resolution, of a window away from the edges of `overlaps`."""
        side = 2 * self.factor
        y, x = (range(x.start // side, -(-x.stop // side)) for x in (rows, columns))
        nearby = crop_window(weights, expand_range(y, 1), expand_range(x, 1))
        nearby = nearby.unfold(1, 3, 1).unfold(2, 3, 1).flatten(3)
        interpolation = _create_interpolation(side).to(weights)
        detail = weights.new_zeros(len(y), len(x), 3, side * side)
        for indices, block_weights in zip(crop_window(overlaps.blocks, y, x), nearby, strict=True):
            blocks = self.blocks.index_select(0, indices.flatten()).view(detail.shape)
            detail.addcmul_(blocks.to(detail.dtype), (block_weights @ interpolation)[:, :, None])
        detail = detail.unflatten(3, (side, side)).permute(2, 0, 3, 1, 4).flatten(1, 2).flatten(2)
        covered = (
            range(y.start * side, y.stop * side),
            range(x.start * side, x.stop * side),
        )
        return crop_window(detail[None], *offset_window((rows, columns), covered))


def compute_detail_weights(overlaps: Overlaps, gate: Tensor) -> Tensor:
    """Uncorrelated patches would average out, so normalize their L2 norm to `gate`."""
    squares = overlaps.weights.square()
    return squares.mul_(gate[0] / 255 * squares.square().sum(0).rsqrt_())


def get_requested_factor(scale: float) -> int:
    """Return the resolution factor for an image of `scale` times the working size."""
    return max(1, min(round(scale + 0.25), MAX_FACTOR))


def limit_factor(factor: int, style_size: Size, working_size: Size) -> int:
    """Limit `factor` to the style's resolution, and to MAX_DETAIL_PIXELS."""
    max_factor = math.isqrt(MAX_DETAIL_PIXELS // math.prod(working_size))
    return min(factor, get_requested_factor(style_size[0] / working_size[0]), max_factor)


def build_detail_atlas(
    style: LazyImage, working: Tensor, factor: int, check_interrupt: InterruptCheck
) -> DetailAtlas:
    import cv2  # Slow to import, and the host loads this module at start-up.

    height, width = size = working.shape[2] * factor, working.shape[3] * factor
    sharp, soft = (
        resample_lazily(style, size),
        resample_lazily(LazyImage.from_tensor(working), size),
    )
    levels = np.empty((height, width, 3), np.uint8)
    for rows in split_into_bands((range(height), range(width)), PIXELS_PER_READ):
        check_interrupt()
        detail = (sharp.read(rows, range(width)) - soft.read(rows, range(width))).mul_(255)
        band = detail[0].add_(128).round_().clamp_(0, 255).permute(1, 2, 0)
        torch.from_numpy(levels[rows.start : rows.stop]).copy_(band)

    side = 2 * factor
    shape = len(ROTATIONS), height // side, width // side, 3, side, side
    blocks = torch.empty(shape, dtype=torch.int8, device=working.device)
    for rotation_blocks, (degrees, _) in zip(blocks, ROTATIONS, strict=True):
        check_interrupt()
        rotation = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
        rotated = cv2.warpAffine(
            levels, rotation, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )
        signed = torch.from_numpy(rotated).sub_(128).view(torch.int8)
        rotation_blocks.copy_(
            signed.view(len(rotation_blocks), side, -1, side, 3).permute(0, 2, 4, 1, 3)
        )
    return DetailAtlas(factor, blocks.flatten(0, 2).flatten(2))


@cache_tensors(8)
def _create_interpolation(side: int) -> Tensor:
    """[9,pixels]: from the weights of a block and its neighbors to those of its pixels."""
    matrix = F.interpolate(torch.eye(9).view(9, 1, 3, 3), scale_factor=side, mode="bilinear")
    return matrix[:, 0, side:-side, side:-side].flatten(1)

"""Start a finer pyramid level from the style's own pixels, which descent is slow to find."""

import torch
from torch import Tensor

from ..color.spaces import sample_stratified_indices
from ..image.filters import upsample_bilinear
from ..lite.atlas import AtlasLevel
from ..lite.conditions import Conditions
from ..lite.descriptors import describe_tokens
from ..lite.filters import apply_blur, pool_blocks
from ..lite.positions import scale_positions
from ..lite.voting import blend_patches
from .matching import find_best_keys

PATCH_KEY_COUNT = 16384
TOKEN_STRIDE = 2  # In pixels of the coarser level.
PATCH_OVERLAP = 4
UPSAMPLING_MARGIN = 16  # In pixels of the finer level.
MIN_NETWORK_DETAIL = 0.15
COLOR_FACTOR = 4  # Color at this many pixels and more is the coarser level's.


def upsample_with_patches(
    coarse_atlas: AtlasLevel, atlas: AtlasLevel, coarse: Tensor, initial: Tensor, conditions: Tensor
) -> list[Tensor]:
    """Return `coarse` at twice the resolution, and the positions of its patches in `atlas`.

    Where the content is protected, the new detail is that of `initial` and of the guide.
    """
    positions = scale_positions(_match_patches(coarse, coarse_atlas), coarse_atlas.width, 2)
    smooth = upsample_bilinear(coarse, 2)
    patches = blend_patches(atlas.pixels, positions, 2 * TOKEN_STRIDE, PATCH_OVERLAP, smooth)
    color_error = apply_blur(pool_blocks(smooth - patches, COLOR_FACTOR))
    patches = patches + upsample_bilinear(color_error, COLOR_FACTOR)

    maps = Conditions.from_channels(conditions)
    protection = maps.protection
    source = initial.lerp(maps.guide, protection)
    faithful = source + upsample_bilinear(coarse - pool_blocks(source, 2), 2)
    return [patches.lerp_(faithful, protection.clamp_min(MIN_NETWORK_DETAIL)), positions]


def _match_patches(image: Tensor, atlas: AtlasLevel) -> Tensor:
    """Return the position of the nearest visible patch for each token."""
    weights = (atlas.visibility_costs.flatten() <= atlas.visibility_costs.amin() + 0.01).float()
    candidates = sample_stratified_indices(weights, PATCH_KEY_COUNT)
    keys, queries = atlas.keys[candidates], describe_tokens(image, TOKEN_STRIDE)
    # The highest q.k - |k|^2 / 2 is the lowest |q - k|.
    indices = find_best_keys(
        torch.cat([queries, torch.full_like(queries[:, :1], -0.5)], 1),
        torch.cat([keys, keys.square().sum(1, keepdim=True)], 1),
    )
    return candidates[indices].view(1, 1, image.shape[2] // TOKEN_STRIDE, -1)

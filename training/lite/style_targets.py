"""Per-crop style targets, as weighted samples of the style's features.

A uniform crop, such as sky, cannot match a whole style's statistics: that target teaches the
network to add spurious texture. So each crop's target is the part of the style that it copies.
"""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from ...core.base.tensor_cache import cache_tensors
from ...core.image.filters import apply_box_blur
from ..cache import Features, get_or_extract_features
from ..vgg import Vgg

STYLE_LAYERS = ("relu1_1", "relu2_1", "relu3_1", "relu4_1")
SAMPLE_STRIDE = 8
UNIFORM_WEIGHT = 0.1  # 1 is the paper's target: the whole style, for every crop.


def get_style_samples(styles: Tensor, vgg: Vgg, cache_directory: Path | None) -> Features:
    """Return [B,cells,C] features for each style layer and for "rgb": one per 8x8 cell."""
    return get_or_extract_features(partial(_sample_features, vgg), styles, cache_directory)


def compute_sample_weights(positions: Tensor, style_side: int) -> Tensor:
    """Return [1,cells] weights of a square style's samples, by their use in `positions`."""
    side = style_side // SAMPLE_STRIDE
    y, x = (x.flatten() // SAMPLE_STRIDE for x in (positions // style_side, positions % style_side))
    counts = (y.clamp(0, side - 1) * side + x).bincount(minlength=side**2).float()
    usage = (counts + apply_box_blur(counts.view(1, 1, side, side)).flatten())[None]
    return (1 - UNIFORM_WEIGHT) * usage / usage.sum() + UNIFORM_WEIGHT / side**2


@torch.no_grad()
def _sample_features(vgg: Vgg, styles: Tensor) -> Features:
    features, samples = vgg(styles) | {"rgb": styles}, {}
    cells_per_side = styles.shape[2] // SAMPLE_STRIDE
    for name in (*STYLE_LAYERS, "rgb"):
        indices = _get_jittered_indices(cells_per_side, features[name].shape[2], styles.device)
        samples[name] = features[name].flatten(2).mT[:, indices].half().contiguous()
    return samples


@cache_tensors(16)
def _get_jittered_indices(cells_per_side: int, side: int, device: torch.device) -> Tensor:
    """Return a random flat index in each cell; a regular grid would alias periodic textures."""
    generator, cell_side = torch.Generator().manual_seed(0), side // cells_per_side
    jitter = torch.randint(cell_side, (2, cells_per_side, cells_per_side), generator=generator)
    starts = torch.arange(cells_per_side) * cell_side
    return ((starts[:, None] + jitter[0]) * side + starts + jitter[1]).flatten().to(device)

"""A bilateral grid: one affine color change per spatial cell and luma level.

Each node is fitted only to pixels near its luma level, so a roof does not affect the adjacent sky,
which prevents halos. The method is Chen et al.'s bilateral guided upsampling (2016).
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.tensor_cache import get_identity
from ..color.spaces import compute_luma
from ..image.filters import apply_gaussian_blur
from ..image.repeat import Repeat
from .superpixels import SAMPLES_PER_TOKEN
from .tokens import Samples

LEVEL_COUNT = 9
LEVEL_SIGMA = 1.25  # In levels.
CELL_SIGMA = 0.6
# The weights with which each node includes its level's mean moments and the global moments.
LEVEL_PRIOR_WEIGHT = 0.005
GLOBAL_PRIOR_WEIGHT = 1e-4
# Color variance below this within a node is noise, and is not amplified.
NOISE_VARIANCE = 1e-3
# Errors show in flat areas, so these get up to this much additional weight.
FLAT_WEIGHT, FLAT_EDGE_ENERGY = 6.0, 0.01**2


def fit_grid(samples: Samples, change: Tensor, repeat: Repeat) -> Tensor:
    """Return [B,3,4,levels,rows,columns] least-squares matrices from (r, g, b, 1) to `change`."""
    flatness = FLAT_EDGE_ENERGY / (FLAT_EDGE_ENERGY + samples.edge_energy)
    weight = samples.weight * (1 + FLAT_WEIGHT * flatness)
    moments = sum_node_moments(samples.color, change, weight, SAMPLES_PER_TOKEN, LEVEL_SIGMA)
    return solve_grid(moments, CELL_SIGMA, LEVEL_PRIOR_WEIGHT, repeat)


def sum_node_moments(
    image: Tensor, values: Tensor, weight: Tensor, cell_side: int, level_sigma: float
) -> Tensor:
    """Return [B,4,C,levels,rows,columns] sums of (color, 1) times (color, 1, `values`)."""
    maps = torch.cat([image, torch.ones_like(weight), values, weight, compute_luma(image)], 1)
    cells = maps.unflatten(3, (-1, cell_side)).unflatten(2, (-1, cell_side))
    cells = cells.permute(0, 2, 4, 1, 3, 5).flatten(4)
    factors, weights, luma = cells.split([maps.shape[1] - 2, 1, 1], 3)
    levels = torch.arange(LEVEL_COUNT, device=image.device)[:, None]
    distances = (luma * (LEVEL_COUNT - 1) - levels).square_()
    # The clamp prevents denormal results of exp, which are very slow.
    level_weights = distances.mul_(-0.5 / level_sigma**2).clamp_min_(-30).exp_() * weights
    weighted = (factors[..., :4, None, :] * level_weights[..., None, :, :]).flatten(3, 4)
    sums = (weighted @ factors.mT).unflatten(3, (4, LEVEL_COUNT))
    return sums.permute(0, 3, 5, 4, 1, 2).contiguous()


def solve_grid(moments: Tensor, cell_sigma: float, level_weight: float, repeat: Repeat) -> Tensor:
    """Blur `moments` over cells, add the priors, and solve each node's ridge regression."""
    moments = apply_gaussian_blur(moments.flatten(1, 3), cell_sigma, repeat).view_as(moments)
    moments = moments.movedim((1, 2), (4, 5))
    level_moments = moments.mean((2, 3), keepdim=True)
    global_moments = level_moments.mean(1, keepdim=True)
    moments = moments + (level_weight * level_moments + GLOBAL_PRIOR_WEIGHT * global_moments)
    global_matrix = _solve_ridge_regression(global_moments, global_moments.new_zeros(4, 3))
    return _solve_ridge_regression(moments, global_matrix).permute(0, 5, 4, 1, 2, 3)


def _solve_ridge_regression(moments: Tensor, prior: Tensor) -> Tensor:
    """Fit [...,4,3] matrices to [...,4,7] `moments`, regularizing only the slopes to `prior`."""
    means = moments / moments[..., 3:, 3:4]
    ridge = F.pad(NOISE_VARIANCE * get_identity(3, means.device), (0, 1, 0, 1))
    return torch.linalg.inv_ex(means[..., :4] + ridge).inverse @ (means[..., 4:] + ridge @ prior)

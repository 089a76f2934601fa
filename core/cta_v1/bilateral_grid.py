"""The bilateral grid of format 1, which is fitted on the whole thumbnail."""

import torch
from torch import Tensor

from ..cta.bilateral_grid import solve_grid, sum_node_moments
from ..cta.config import TOKEN_STRIDE
from ..image.repeat import Repeat
from .detail import compute_luma_gradient

CELL_SIGMA, LEVEL_SIGMA, LEVEL_PRIOR_WEIGHT = 1.2, 1.0, 0.05
MAX_FLAT_GRADIENT = 0.03


def fit_grid(image: Tensor, change: Tensor, weight: Tensor, repeat: Repeat) -> Tensor:
    flatness = (1 - compute_luma_gradient(image) / MAX_FLAT_GRADIENT).relu_()
    sums = sum_node_moments(
        image, torch.cat([change, flatness], 1), weight, TOKEN_STRIDE, LEVEL_SIGMA
    )
    # Flat areas get one position-independent fit, which prevents blotches in skies and walls.
    moments, flat_fractions = sums[:, :, :7], sums[:, 3:, 7:] / sums[:, 3:, 3:4]
    pooling_weights = (1.5 * flat_fractions).clamp(1e-4, 1)
    pooled = (pooling_weights * moments).sum((4, 5), keepdim=True)
    moments = moments.lerp(pooled / pooled[:, 3:, 3:4] * moments[:, 3:, 3:4], pooling_weights)
    return solve_grid(moments, CELL_SIGMA, LEVEL_PRIOR_WEIGHT, repeat)

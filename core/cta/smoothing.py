"""Edge-aware smoothing over tokens, which gives one surface one grade and so prevents stains."""

import torch
from torch import Tensor

from .tokens import HISTOGRAM_CHANNELS, Tokens

NEIGHBOR_WEIGHT, NEIGHBOR_COLOR_SIGMA, NEIGHBOR_POSITION_SIGMA = 0.1, 0.06, 0.25
# Flat tokens of equal color, as in a clear sky or a backdrop, are coupled at any distance.
FLAT_WEIGHT, FLAT_COLOR_SIGMA = 30.0, 0.015
FLAT_EDGE_ENERGY = 0.01**2


def compute_smoothing_matrix(tokens: Tokens) -> Tensor:
    """Return the [B,tokens,tokens] inverse of (identity + graph Laplacian). Its rows sum to 1."""
    totals = tokens.histograms.unflatten(2, (-1, sum(HISTOGRAM_CHANNELS))).sum(2)
    _, color, _, edge_energy = totals.split(HISTOGRAM_CHANNELS, 2)
    color_distances, distances = map(_compute_squared_distances, (color, tokens.positions))
    flatness = FLAT_EDGE_ENERGY / (FLAT_EDGE_ENERGY + edge_energy)
    neighbors = _evaluate_gaussian(
        color_distances / NEIGHBOR_COLOR_SIGMA**2 + distances / NEIGHBOR_POSITION_SIGMA**2
    )
    flat_pairs = _evaluate_gaussian(color_distances / FLAT_COLOR_SIGMA**2) * flatness.mT
    relative_weights = tokens.weights.mT / tokens.weights.mean(1, keepdim=True)
    affinities = (NEIGHBOR_WEIGHT * neighbors + FLAT_WEIGHT * flat_pairs) * relative_weights
    return torch.linalg.inv_ex((1 + affinities.sum(2)).diag_embed() - affinities).inverse


def _compute_squared_distances(points: Tensor) -> Tensor:
    squared_norms = points.square().sum(2, keepdim=True)
    return torch.baddbmm(squared_norms + squared_norms.mT, points, points.mT, alpha=-2)


def _evaluate_gaussian(squared_distances: Tensor) -> Tensor:
    # The clamp prevents denormal results, which are very slow.
    return squared_distances.clamp_max_(30).mul_(-0.5).exp_()

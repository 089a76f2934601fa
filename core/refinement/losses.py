"""The terms of the refinement's objective. Tokens are [N,C], and images are [1,C,H,W]."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.linalg import vector_norm

from ..base.tensor_cache import get_constant
from ..lite.conditions import Conditions
from .targets import LayerTarget

TONE_BIN_CENTERS = (0, 1, 2, 3)  # Of 3 * luma.
TONE_CELL_SIDE = 8
MIN_BACKGROUND_FRACTION = 0.005  # Of the image. A smaller flat area shifts less than half.
MAX_FLAT_STD = 0.11
EDGE_FACTORS = (1, 2)
EDGE_WINDOW_SIDE = 5
EDGE_VARIANCE = 0.002  # Content with less local variance than this counts less than half.


def compute_direction_loss(centered: Tensor, directions: Tensor, norm_floor: Tensor) -> Tensor:
    """Return the negative mean cosine similarity, weighted by the norms of `directions`."""
    norms = (vector_norm(centered, dim=1).square() + norm_floor.square()).sqrt()
    return -((centered * directions).sum(1) / norms).float().mean()


def compute_moment_loss(centered: Tensor, target: LayerTarget) -> Tensor:
    """Return the relative errors of the mean and covariance. `centered` lacks `target.mean`."""
    mean_error = centered.mean(0).float()
    covariance = (centered.T @ centered).float() / len(centered) - mean_error.outer(mean_error)
    covariance_scale = vector_norm(target.covariance) + 1
    return vector_norm(covariance - target.covariance) / covariance_scale + vector_norm(
        mean_error
    ) / vector_norm(target.mean)


def compute_tone_bins(luma: Tensor) -> Tensor:
    """Return the [1,bins,H,W] membership of each pixel, which sums to 1."""
    return (1 - (3 * luma - get_constant(TONE_BIN_CENTERS, luma)[:, None, None]).abs()).relu()


def compute_background_shifts(image: Tensor, conditions: Conditions) -> Tensor:
    """Return [3,bins]: the mean difference from the guide where the content is flat."""
    weights = (compute_tone_bins(conditions.luma) * conditions.flatness)[0].flatten(1)
    sums = (image - conditions.guide)[0].flatten(1) @ weights.T
    return sums / (weights.sum(1) + MIN_BACKGROUND_FRACTION * weights.shape[1])


class ToneLoss(NamedTuple):
    """The squared mean difference from the guide, per cell and per bin of the content's luma.

    Strokes average out within a cell. A halo does not, since each side of an edge has its own bin.
    A background may shift as a whole, because the style may have no plain area of its color.
    """

    guide: Tensor
    weights: Tensor  # [1,bins,H,W]
    cell_weights: Tensor
    shift_gains: Tensor

    @classmethod
    def from_conditions(cls, conditions: Conditions, weight: Tensor) -> "ToneLoss":
        weights = compute_tone_bins(conditions.luma) * weight
        cell_weights, shift_gains = (
            F.avg_pool2d(x, TONE_CELL_SIDE) for x in (weights, weights * conditions.flatness)
        )
        return cls(conditions.guide, weights, cell_weights + 0.02, shift_gains)

    def __call__(self, image: Tensor, background_shifts: Tensor) -> Tensor:
        sums = F.avg_pool2d((image - self.guide).transpose(0, 1) * self.weights, TONE_CELL_SIDE)
        sums = sums - self.shift_gains * background_shifts[..., None, None]
        return (sums.square() / self.cell_weights).mean()


def compute_harshness_loss(image: Tensor, guide: Tensor, flatness: Tensor) -> Tensor:
    """Penalize stroke contrast above MAX_FLAT_STD where the content is flat."""
    luma = (image - guide).mean(1, keepdim=True)
    mean, square = F.avg_pool2d(torch.cat([luma, luma.square()], 1), TONE_CELL_SIDE).split(1, 1)
    excess = (square - mean.square()).clamp_min(MAX_FLAT_STD**2).sqrt() - MAX_FLAT_STD
    return (F.avg_pool2d(flatness, TONE_CELL_SIDE) * excess.square()).mean()


class EdgeLoss(NamedTuple):
    """The negative local correlation with the content's fine detail, whatever its contrast."""

    factor: int
    detail: Tensor
    weight: Tensor

    @classmethod
    def from_luma(cls, luma: Tensor, weight: Tensor, factor: int) -> "EdgeLoss":
        detail = _extract_detail(luma, factor)
        variance = _average_locally(detail.square())
        reliability = variance / (variance + EDGE_VARIANCE)
        weight = F.avg_pool2d(weight, factor) * reliability * (variance + 1e-4).rsqrt()
        return cls(factor, detail, weight)

    def __call__(self, image: Tensor) -> Tensor:
        detail = _extract_detail(image.mean(1, keepdim=True), self.factor)
        products = detail * torch.cat([detail, self.detail], 1)
        variance, covariance = _average_locally(products).split(1, 1)
        return -(self.weight * covariance * (variance + 1e-3).rsqrt()).mean()


def _extract_detail(luma: Tensor, factor: int) -> Tensor:
    luma = F.avg_pool2d(luma, factor)
    return luma - _average_locally(luma)


def _average_locally(image: Tensor) -> Tensor:
    return F.avg_pool2d(image, EDGE_WINDOW_SIDE, 1, EDGE_WINDOW_SIDE // 2, count_include_pad=False)

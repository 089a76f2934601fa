"""Color spaces and color sampling. Images are sRGB-encoded [B,C,H,W] in 0..1."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ..base.tensor_cache import cache_tensors, get_constant

LUMA_WEIGHTS = (0.299, 0.587, 0.114)
# Rows: luma, red-green and yellow-blue. Each has approximately unit norm.
RGB_TO_OPPONENT = ((0.52, 1.02, 0.2), (0.707, -0.707, 0.0), (0.408, 0.408, -0.816))
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
COLOR_SAMPLE_COUNT = 1024


class Moments(NamedTuple):
    """The [...,3] means and [...,3,3] covariances of sets of colors."""

    mean: Tensor
    covariance: Tensor

    @classmethod
    def from_colors(cls, colors: Tensor, weights: Tensor | float = 1.0) -> "Moments":
        """`weights` [...,N,1] have mean 1. Tensor.cov would synchronize with the device."""
        centered = colors - (mean := (colors * weights).mean(-2))[..., None, :]
        return cls(mean, centered.mT @ (centered * weights) / (colors.shape[-2] - 1))

    @property
    def opponent_covariance(self) -> Tensor:
        axes = get_constant(RGB_TO_OPPONENT, self.mean)
        return axes @ self.covariance @ axes.T

    @property
    def opponent_variances(self) -> Tensor:
        return self.opponent_covariance.diagonal(dim1=-2, dim2=-1).relu()


def compute_luma(image: Tensor, weights: tuple[float, float, float] = LUMA_WEIGHTS) -> Tensor:
    red, green, blue = image.split(1, dim=1)
    return (red * weights[0]).add_(green, alpha=weights[1]).add_(blue, alpha=weights[2])


def convert_to_opponent(image: Tensor) -> Tensor:
    return (get_constant(RGB_TO_OPPONENT, image) @ image.flatten(2)).unflatten(2, image.shape[2:])


def normalize_for_imagenet(image: Tensor) -> Tensor:
    mean, std = get_constant((IMAGENET_MEAN, IMAGENET_STD), image)[..., None, None]
    return ((image - mean) / std).contiguous(memory_format=torch.channels_last)


def sample_colors(
    image: Tensor, weight: Tensor | None = None, count: int = COLOR_SAMPLE_COUNT
) -> Tensor:
    """Return [count,3] colors of one image, sampled in proportion to `weight`."""
    return sample_batch_colors(image, weight, count)[0]


def sample_batch_colors(
    images: Tensor, weight: Tensor | None = None, count: int = COLOR_SAMPLE_COUNT
) -> Tensor:
    """Return [B,count,3] colors, sampled in proportion to `weight`."""
    stride = max(1, int(math.sqrt(images[0, 0].numel() / (16 * count))))
    colors = images[..., ::stride, ::stride]
    if weight is not None:
        # The epsilon avoids a zero sum if the mask is nonzero only between the strided pixels.
        weight = weight[..., ::stride, ::stride] + 1e-9
    indices = sample_pixel_indices(colors, weight, count)
    return colors.flatten(2).mT.gather(1, indices[..., None].expand(-1, -1, images.shape[1]))


def sample_pixel_indices(images: Tensor, weight: Tensor | None, count: int) -> Tensor:
    """Return [B,count] indices into the flattened pixels of `images`. None is a uniform weight."""
    if weight is None:
        indices = _get_uniform_indices(images[0, 0].numel(), count, images.device)
        return indices.expand(len(images), -1)
    return sample_stratified_indices(weight.flatten(1), count)


def sample_stratified_indices(weights: Tensor, count: int) -> Tensor:
    """Return [...,count] indices into [...,N] `weights`, by deterministic stratified sampling."""
    cumulative_weights = weights.cumsum(-1)
    quantiles = _get_strata(count, weights.device) * (cumulative_weights[..., -1:] / count)
    return torch.searchsorted(cumulative_weights, quantiles).clamp_max(weights.shape[-1] - 1)


@cache_tensors(16)
def _get_strata(count: int, device: torch.device) -> Tensor:
    # Golden-ratio offsets prevent aliasing with the columns of a pattern.
    ranks = torch.arange(count)
    return (ranks + (0.5 + ranks * 0.618034) % 1).to(device)


@cache_tensors(16)
def _get_uniform_indices(length: int, count: int, device: torch.device) -> Tensor:
    return sample_stratified_indices(torch.ones(length), count).to(device)

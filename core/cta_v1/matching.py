"""Semantic matching between the tokens of two images."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..color.spaces import Moments
from ..cta.superpixels import SAMPLE_STRIDE, SAMPLES_PER_TOKEN, Superpixels, find_superpixels
from ..cta.thumbnail import Thumbnail
from ..image.filters import upsample_bilinear
from .attention import THRESHOLD_SOFTNESS, KeyGroups, split_by_score
from .detail import compute_luma_gradient

AUTO_THRESHOLD_RANGE = (0.6, 0.9)
POSITION_SIGMA = 1.2


class TokenStatistics(NamedTuple):
    """Statistics over each token's superpixel."""

    superpixels: Superpixels
    weights: Tensor  # [B,tokens] fractions of the image's total weight.
    embeddings: Tensor  # [B,tokens,C] unit vectors of the content tensor.
    means: Tensor  # [B,tokens,13]: color (3), color products (9) and luma gradient (1).

    def unpool_values(self, values: Tensor) -> Tensor:
        """Expand [B,tokens,C] `values` to [B,C,H,W] at the thumbnail's size."""
        return upsample_bilinear(self.superpixels.unpool_samples(values), SAMPLE_STRIDE)


class TokenMatches(NamedTuple):
    content: TokenStatistics
    style: TokenStatistics
    within_content: KeyGroups
    within_style: KeyGroups
    content_to_style: KeyGroups  # Content queries and style keys.

    def compute_matched_colors(self) -> Tensor:
        """Return [B,tokens,3]: the mean color of each content token's matches in the style."""
        return self.content_to_style.average_matches(self.style.means[..., :3])


def compute_color_moments(means: Tensor) -> Moments:
    """Convert any weighted average of `TokenStatistics.means` to a mean and covariance."""
    mean, products = means[..., :3], means[..., 3:12].unflatten(-1, (3, 3))
    return Moments(mean, products - mean[..., None] * mean[..., None, :])


def compute_token_statistics(thumbnail: Thumbnail, content_tensor: Tensor) -> TokenStatistics:
    color, weight = (F.avg_pool2d(x, SAMPLE_STRIDE) for x in thumbnail)
    superpixels = find_superpixels(color, weight, POSITION_SIGMA)
    embeddings = superpixels.pool_samples(upsample_bilinear(content_tensor, SAMPLES_PER_TOKEN))
    color = thumbnail.color
    products = (color[:, None] * color[:, :, None]).flatten(1, 2)
    maps = torch.cat([color, products, compute_luma_gradient(color)], 1)
    means = superpixels.pool_samples(F.avg_pool2d(maps, SAMPLE_STRIDE))
    return TokenStatistics(
        superpixels, superpixels.token_weights, F.normalize(embeddings, dim=2), means
    )


def match_tokens(
    content: TokenStatistics, style: TokenStatistics, threshold: float | None
) -> TokenMatches:
    """Group tokens by similarity. A `threshold` of None selects one for the pair of images."""
    cutoff = _select_threshold(content, style) if threshold is None else threshold
    groups = (
        split_by_score(compute_similarity(queries, keys), keys.weights, cutoff)
        for queries, keys in ((content, content), (style, style), (content, style))
    )
    return TokenMatches(content, style, *groups)


def compute_similarity(queries: TokenStatistics, keys: TokenStatistics) -> Tensor:
    """Return [B,queries,keys] scores in 0..1: the square root of the embeddings' cosine.

    Two skies have a cosine of about 0.64 or more, and the root maps that to the paper's 0.8.
    """
    return (queries.embeddings @ keys.embeddings.mT).relu().sqrt()


def _select_threshold(content: TokenStatistics, style: TokenStatistics) -> Tensor:
    """Return slightly less than the mean best score, which is high for two views of one scene."""
    is_visible = style.weights > style.weights.mean(1, keepdim=True) / 10
    best_scores = (compute_similarity(content, style) * is_visible[:, None]).amax(2)
    return ((best_scores * content.weights).sum(1) - THRESHOLD_SOFTNESS / 2).clamp(
        *AUTO_THRESHOLD_RANGE
    )

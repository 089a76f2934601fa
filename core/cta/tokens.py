"""An image as tokens: each has a semantic embedding, and the color histogram of its superpixel."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..color.spaces import compute_luma
from ..image.filters import compute_gradient_norm, downsample_2x, upsample_bilinear
from .config import TOKEN_STRIDE
from .superpixels import SAMPLE_STRIDE, Superpixels, find_superpixels
from .thumbnail import Thumbnail

BIN_COUNT = 16
POSITION_SIGMA = 0.7  # In tokens.
# Per luma bin: the fraction of the pixels, then their sums of color, chroma² and gradient².
HISTOGRAM_CHANNELS = (1, 3, 1, 1)


class Samples(NamedTuple):
    """[B,C,H,W] maps, at 1 / SAMPLE_STRIDE of the thumbnail's size."""

    color: Tensor
    edge_energy: Tensor  # The mean squared luma gradient.
    bin_weights: Tensor  # Linear interpolation weights of the luma bins.
    weight: Tensor
    superpixels: Superpixels


class Tokens(NamedTuple):
    """The fields are [B,tokens,C]."""

    embeddings: Tensor
    weights: Tensor  # Fractions of the image's total weight.
    positions: Tensor  # (y, x) from -0.5 to 0.5.
    histograms: Tensor  # Flattened [BIN_COUNT,HISTOGRAM_CHANNELS].

    @property
    def byte_count(self) -> int:
        return sum(field.nbytes for field in self)

    def pool_batch(self) -> "Tokens":
        """Return one image with the tokens of the whole batch."""
        pooled = Tokens(*(field.flatten(0, 1)[None] for field in self))
        return pooled._replace(weights=pooled.weights / len(self.weights))

    def average_histograms(self, weights: Tensor) -> Tensor:
        """Return [B,queries,BIN_COUNT,C] means under [B,queries,tokens] `weights`."""
        return (weights @ self.histograms).unflatten(2, (BIN_COUNT, -1))


def sample_thumbnail(thumbnail: Thumbnail) -> Samples:
    # The central 2x2 pixels of each block: its mean would lose highlights and shadows.
    color = downsample_2x(thumbnail.color[..., 1:, 1:])[..., ::2, ::2]
    squared_gradient = compute_gradient_norm(compute_luma(thumbnail.color)).square_()
    edge_energy, weight = (
        downsample_2x(downsample_2x(x)) for x in (squared_gradient, thumbnail.weight)
    )
    bins = torch.arange(BIN_COUNT, device=color.device)[:, None, None]
    bin_weights = (1 - (compute_luma(color) * (BIN_COUNT - 1) - bins).abs_()).relu_()
    superpixels = find_superpixels(color, weight, POSITION_SIGMA)
    return Samples(color, edge_energy, bin_weights, weight, superpixels)


def compute_tokens(samples: Samples, embeddings: Tensor) -> Tokens:
    color, superpixels = samples.color, samples.superpixels
    chroma_energy = (color - compute_luma(color)).square_().sum(1, keepdim=True)
    values = torch.cat(
        [torch.ones_like(chroma_energy), color, chroma_energy, samples.edge_energy], 1
    )
    axes = (torch.linspace(-0.5, 0.5, side, device=color.device) for side in color.shape[2:])
    maps = (
        upsample_bilinear(embeddings, TOKEN_STRIDE // SAMPLE_STRIDE),
        torch.stack(torch.meshgrid(*axes, indexing="ij")).expand(len(color), -1, -1, -1),
        (samples.bin_weights[:, :, None] * values[:, None]).flatten(1, 2),
    )
    means = superpixels.pool_samples(torch.cat(maps, 1))
    embeddings, positions, histograms = means.split([x.shape[1] for x in maps], 2)
    weights = superpixels.token_weights[..., None]
    return Tokens(F.normalize(embeddings, dim=2), weights, positions, histograms)

"""One superpixel per token: its square cell, deformed to follow edges.

A square on a skyline averages sky and tree, and would transfer green to a sky. The method is a
soft form of SLIC superpixels (Achanta et al., 2012).
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .config import TOKEN_STRIDE

SAMPLE_STRIDE = 4  # Superpixels consist of samples this many thumbnail pixels wide.
SAMPLES_PER_TOKEN = TOKEN_STRIDE // SAMPLE_STRIDE
COLOR_SIGMA = 0.05


class Superpixels(NamedTuple):
    assignments: Tensor  # [B,samples,tokens], summing to 1 for each sample.
    weights: Tensor  # [B,samples,1]
    sample_row_count: int

    @property
    def token_weights(self) -> Tensor:
        """[B,tokens] fractions of the image's total weight."""
        return F.normalize((self.weights.mT @ self.assignments)[:, 0], p=1)

    def pool_samples(self, maps: Tensor) -> Tensor:
        """Average [B,C,H,W] `maps` of samples to [B,tokens,C]."""
        samples = maps.flatten(2).mT
        sums = self.assignments.mT @ torch.cat([samples * self.weights, self.weights], 2)
        return sums[..., :-1] / sums[..., -1:]

    def unpool_samples(self, values: Tensor) -> Tensor:
        """Expand [B,tokens,C] `values` to [B,C,H,W] maps of samples."""
        return (values.mT @ self.assignments.mT).unflatten(2, (self.sample_row_count, -1))


def find_superpixels(colors: Tensor, weight: Tensor, position_sigma: float) -> Superpixels:
    """Cluster the samples of [B,3,H,W] `colors`. `position_sigma` is in tokens."""
    batch_size, _, height, width = colors.shape
    axes = [torch.arange(side, device=colors.device) - side / 2 for side in (height, width)]
    positions = torch.stack(torch.meshgrid(axes, indexing="ij")).expand(batch_size, -1, -1, -1)
    maps = torch.cat(
        [positions / (position_sigma * SAMPLES_PER_TOKEN), (colors - 0.5) / COLOR_SIGMA], 1
    )
    samples, centers = (x.flatten(2).mT for x in (maps, F.avg_pool2d(maps, SAMPLES_PER_TOKEN)))
    assignments = _assign_samples(samples, centers)
    # Only the colors are updated, so that each superpixel stays near its token's cell.
    centers[..., 2:] = assignments.mT @ samples[..., 2:] / assignments.sum(1)[..., None]
    assignments = _assign_samples(samples, centers)
    return Superpixels(assignments, weight.flatten(2).mT, height)


def _assign_samples(samples: Tensor, centers: Tensor) -> Tensor:
    logits = torch.baddbmm(centers.square().sum(2)[:, None], samples, centers.mT, beta=-0.5)
    # The clamp prevents denormal results of exp, which are very slow.
    assignments = logits.sub_(logits.amax(2, keepdim=True)).clamp_min_(-25).exp_()
    return assignments.div_(assignments.sum(2, keepdim=True))

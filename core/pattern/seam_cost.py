"""The cost of a cut between two images, and its color correction. Maps are small and [B,C,H,W]."""

import math

import torch
from torch import Tensor

from ..image.filters import apply_gaussian_blur
from ..image.repeat import Repeat

LOW_PASS_SIGMA = 6.0
# Color correction hides low-frequency differences, but a cut that needs none is preferable.
LOW_FREQUENCY_WEIGHT = 0.3
EQUALITY_TOLERANCE = 1e-4


def compute_seam_cost(difference: Tensor, repeat: Repeat) -> Tensor:
    """Return the visibility of a cut at each pixel, given the `difference` of the two images."""
    low_frequencies = apply_gaussian_blur(difference, LOW_PASS_SIGMA, repeat)
    residual = _compute_channel_rms(
        difference - low_frequencies
    ) + LOW_FREQUENCY_WEIGHT * _compute_channel_rms(low_frequencies)
    return apply_gaussian_blur(residual.minimum(_compute_channel_rms(difference)), 1.0, repeat)


def extrapolate_seam_difference(
    difference: Tensor, weight_product: Tensor, repeat: Repeat
) -> Tensor:
    """Extrapolate `difference` outward from the cut, each frequency by about one wavelength.

    `weight_product` is the product of the two images' blend weights. Only pixels on the cut are
    read, so the occluded image cannot cause ghosting.
    """
    cut_weight = weight_product.square() + 1e-12
    weighted = torch.cat(
        [difference * cut_weight, cut_weight.expand(len(difference), -1, -1, -1)], 1
    )
    total = torch.zeros_like(weighted)
    for octave in range(math.ceil(math.log2(min(weight_product.shape[2:]) + 1))):
        total += apply_gaussian_blur(weighted, 2.0**octave, repeat) / 2.0**octave
    # In flat art the backgrounds are equal, and correcting a motif's color would only smear it.
    equal_fraction = (
        cut_weight * (_compute_channel_rms(difference) < EQUALITY_TOLERANCE)
    ).sum() / cut_weight.sum()
    return total[:, :-1] / total[:, -1:] * (3 - 5 * equal_fraction).clamp(0, 1)


def _compute_channel_rms(difference: Tensor) -> Tensor:
    """Return [1,1,H,W]. The images of a batch count as channels, so they share one cut."""
    return difference.square().mean((0, 1), keepdim=True).sqrt()

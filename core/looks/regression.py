"""Fit a smooth 3D LUT to pairs of colors, by ridge regression on radial basis functions.

The model is the identity, plus an affine term, a curve for each channel and for luma, and a
3D term. Narrower functions have smaller priors, and pseudo-observations hold the colors that
are far from every sample to the overall brightness, contrast, tint and saturation.
"""

import torch
from torch import Tensor

from ..color.lut import CUBE_SIZE, Lut, create_identity_table
from ..color.spaces import LUMA_WEIGHTS

BINS_PER_CHANNEL = 20
# Prior standard deviations of the coefficients. The dictionaries are keyed by center count.
AFFINE_PRIOR = 0.2
ROOT_PRIOR = 0.05  # Of the square root term, which fits a gamma's steep slope near black.
CURVE_PRIORS = {4: 0.02, 9: 0.004, 21: 0.001}
CUBE_PRIORS = {3: 0.01, 6: 0.003}
# Neighboring pixels have correlated errors, so an image counts as this many observations.
OBSERVATION_COUNT = 400
MIN_VARIANCE = (0.1 / 255) ** 2
ANCHOR_LATTICE_SIZE = 5
ANCHOR_DEVIATION = 0.1  # The standard deviation of a pseudo-observation.
ANCHOR_DISTANCE = 0.3  # A pseudo-observation nearer than this to a sample has less weight.


def fit_lut(
    inputs: Tensor,
    outputs: Tensor,
    weights: Tensor,
    keys: Tensor,
    observation_count: int = OBSERVATION_COUNT,
) -> Lut:
    """Fit [N,3] `inputs` to `outputs`, averaged over the samples with similar colors in `keys`.

    The result is smoother the less the pairs agree with one function of color, and the lower
    `observation_count` is.
    """
    samples = torch.cat([keys, outputs - inputs, inputs], 1).double()
    weights = (weights / weights.sum()).double()[:, None]
    bin_indices = _assign_bins(keys)
    sums = samples.new_zeros(BINS_PER_CHANNEL**3, 10)
    sums.index_add_(0, bin_indices, torch.cat([samples * weights, weights], 1))
    bin_means, is_occupied = sums[:, :-1] / sums[:, -1:].clamp_min(1e-30), sums[:, -1] > 0
    _, means, colors = bin_means[is_occupied].split(3, 1)
    # The square root keeps a large sky from outweighing small objects.
    bin_weights = sums[is_occupied, -1:].sqrt() / sums[:, -1].sqrt().sum()
    variance = _estimate_variance((samples - bin_means[bin_indices]) * weights.sqrt())
    ridge = variance / observation_count
    anchors, anchor_offsets, anchor_weights = _create_anchors(colors, colors + means, bin_weights)

    features = _compute_features(torch.cat([colors, anchors]).float()).double()
    weighted = (features * torch.cat([bin_weights, ridge * anchor_weights])).T
    mean_offset = (bin_weights * means).sum(0)  # Not penalized.
    offsets = torch.cat([means, anchor_offsets]) - mean_offset
    gram, moments = weighted @ features, weighted @ offsets
    gram.diagonal().add_(ridge)
    coefficients = torch.cholesky_solve(moments, torch.linalg.cholesky(gram)).float()
    return Lut(_evaluate_table(coefficients).add_(mean_offset).contiguous().numpy())


def _assign_bins(colors: Tensor) -> Tensor:
    red, green, blue = (colors * (BINS_PER_CHANNEL - 1)).round().long().unbind(1)
    return (blue * BINS_PER_CHANNEL + green) * BINS_PER_CHANNEL + red


def _estimate_variance(deviations: Tensor) -> float:
    """Return the variance of the offsets within bins that the keys do not explain."""
    keys, offsets, _ = deviations.split(3, 1)
    slopes = torch.linalg.solve(keys.T @ keys + 1e-9 * torch.eye(3), keys.T @ offsets)
    return MIN_VARIANCE + float((offsets - keys @ slopes).square().sum()) / 3


def _create_anchors(inputs: Tensor, outputs: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
    """Return the colors, offsets and inverse variances of the pseudo-observations."""

    def split_luma(colors: Tensor) -> tuple[Tensor, Tensor]:
        luma = colors @ colors.new_tensor(LUMA_WEIGHTS)[:, None]
        return luma, colors - luma

    def estimate_gain(before: Tensor, after: Tensor, default: Tensor | float) -> Tensor:
        """Return the ratio of standard deviations, or `default` if `before` barely varies."""
        old, new = ((weights * x.square()).sum() for x in (before, after))
        return ((new + 2e-4 * default**2) / (old + 2e-4)).sqrt()

    anchors = torch.from_numpy(create_identity_table(ANCHOR_LATTICE_SIZE)).view(-1, 3).double()
    input_mean, output_mean = (weights * inputs).sum(0), (weights * outputs).sum(0)
    input_luma, input_chroma = split_luma(inputs - input_mean)
    output_luma, output_chroma = split_luma(outputs - output_mean)
    contrast = estimate_gain(input_luma, output_luma, 1.0)
    saturation = estimate_gain(input_chroma, output_chroma, contrast).clamp_max(1)
    luma, chroma = split_luma(anchors - input_mean)
    targets = output_mean + contrast * luma + saturation * chroma
    distances = torch.cdist(anchors, inputs).amin(1, keepdim=True) / ANCHOR_DISTANCE
    return anchors, targets - anchors, distances.clamp_max(1) ** 4 / ANCHOR_DEVIATION**2


def _compute_features(colors: Tensor) -> Tensor:
    luma = colors @ torch.tensor(LUMA_WEIGHTS)
    features = [_compute_curve_basis(values) for values in (*colors.T, luma)]
    for count, prior in CUBE_PRIORS.items():
        factors = _compute_gaussians(colors.T, count)
        features.append(prior * torch.einsum("nr,ng,nb->nbgr", *factors).flatten(1))
    return torch.cat(features, 1)


def _evaluate_table(coefficients: Tensor) -> Tensor:
    """Evaluate the model at every entry, one axis at a time wherever a term is separable."""
    levels = torch.linspace(0, 1, CUBE_SIZE)
    basis = _compute_curve_basis(levels)
    red, green, blue, luma, *cubes = coefficients.split(
        [basis.shape[1]] * 4 + [count**3 for count in CUBE_PRIORS]
    )
    table = torch.from_numpy(create_identity_table(CUBE_SIZE))
    table += _compute_curve_basis(table @ torch.tensor(LUMA_WEIGHTS)) @ luma
    table += basis @ red + (basis @ green)[:, None] + (basis @ blue)[:, None, None]
    for cube, (count, prior) in zip(cubes, CUBE_PRIORS.items(), strict=True):
        factors = [_compute_gaussians(levels, count)] * 3
        table += prior * torch.einsum("ijkc,bi,gj,rk->bgrc", cube.view(*[count] * 3, 3), *factors)
    return table


def _compute_curve_basis(values: Tensor) -> Tensor:
    terms = [torch.ones_like(values), values - 0.5]
    smooth = [AFFINE_PRIOR * term for term in terms] + [ROOT_PRIOR * (values + 0.01).sqrt()]
    gaussians = (prior * _compute_gaussians(values, n) for n, prior in CURVE_PRIORS.items())
    return torch.cat([torch.stack(smooth, -1), *gaussians], -1)


def _compute_gaussians(values: Tensor, count: int) -> Tensor:
    """Return `count` Gaussians, evenly spaced over 0..1, along a new last axis."""
    distances = values[..., None] * (count - 1) - torch.arange(count)
    # The clamp keeps products out of the denormal range, where arithmetic is slow.
    return distances.square_().mul_(-0.7).clamp_min_(-20).exp_()

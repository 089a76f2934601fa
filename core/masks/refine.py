"""Alignment of a coarse mask's edge with the image's edges, by local color statistics."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ..color.spaces import convert_to_opponent, sample_colors
from ..image.filters import apply_gaussian_blur, apply_periodic_box_blur, downsample_2x
from ..image.repeat import Repeat
from ..image.resample import TRIANGLE, resize_image
from ..image.windows import Size

REFINEMENT_PIXELS = 256**2
CELL_SIZE = 4  # Color histograms have one cell per block, so each side must be a multiple.
CLUSTER_COUNT = 16
CLUSTER_SIGMA = 0.07
HISTOGRAM_SIGMA = 3.5  # In cells.
BAND_SIGMA = 1.3  # In cells. An edge moves by at most about twice this distance.
UPDATE_GAIN = 3.0
ITERATION_COUNT = 2
# A mask is refined only if this fraction of the band around its edge is clearly misclassified.
MIN_MISCLASSIFIED_FRACTION = 0.015
GUIDED_FILTER_EPSILON = 2e-3


def get_refinement_size(size: Size, repeat: Repeat) -> Size:
    scale = min(
        math.sqrt(REFINEMENT_PIXELS / math.prod(size)), 4 * math.sqrt(REFINEMENT_PIXELS) / max(size)
    )
    multiples = CELL_SIZE * repeat.drop.denominator, CELL_SIZE * repeat.slide.denominator
    height, width = (
        max(1, round(length * scale / multiple)) * multiple
        for length, multiple in zip(size, multiples, strict=True)
    )
    return height, width


def refine_masks(image: Tensor, masks: Tensor, repeat: Repeat) -> list[Tensor | None]:
    """Return guided filter coefficients for each of [1,N,H,W] `masks`, or None if it is accurate.

    Resize the coefficients and pass them to `apply_guided_filter` to get the mask at any size.
    """
    max_values = masks.amax((2, 3), True).clamp_min(1e-6)
    edge_band = _compute_edge_band(masks / max_values, repeat)
    memberships = _split_into_cells(_compute_cluster_memberships(image))
    histograms = apply_gaussian_blur(
        memberships.sum(3).movedim(2, 0)[None], HISTOGRAM_SIGMA, repeat
    )
    refined, unclamped = masks, masks.clone()
    for _ in range(ITERATION_COUNT):
        scores = _compute_color_scores(refined, memberships, histograms, repeat)
        unclamped += UPDATE_GAIN * edge_band * scores
        refined = unclamped.relu().minimum(max_values)
    misclassified = apply_periodic_box_blur((refined - masks).abs_(), repeat) > 0.6 * max_values
    is_coarse = misclassified.sum((0, 2, 3)) > MIN_MISCLASSIFIED_FRACTION * edge_band.sum((0, 2, 3))
    return [
        _fit_guided_filter(image, mask, repeat) if needs_refinement else None
        for mask, needs_refinement in zip(unclamped.split(1, 1), is_coarse, strict=True)
    ]


def apply_guided_filter(max_value: float, coefficients: Tensor, color: Tensor) -> Tensor:
    """Evaluate `coefficients` from `refine_masks` on `color`, clamped to [0, `max_value`]."""
    linear_term = (coefficients[:, :3] * color).sum(1, True)
    return linear_term.add_(coefficients[:, 3:]).clamp_(0, max_value)


def _fit_guided_filter(image: Tensor, mask: Tensor, repeat: Repeat) -> Tensor:
    """Return [1,4,H,W] coefficients of (red, green, blue, 1), as in He et al.'s guided filter."""
    image_mean, mask_mean, square_mean, product_mean = (
        apply_periodic_box_blur(x, repeat) for x in (image, mask, image.square(), image * mask)
    )
    variance = (square_mean - image_mean.square()).sum(1, True) + GUIDED_FILTER_EPSILON
    slopes = (product_mean - image_mean * mask_mean) / variance
    return torch.cat([slopes, mask_mean - (slopes * image_mean).sum(1, True)], 1)


def _compute_edge_band(masks: Tensor, repeat: Repeat) -> Tensor:
    """Return a weight that is 1 at the edges of `masks` and 0 far from them."""
    blurred = apply_gaussian_blur(downsample_2x(downsample_2x(masks)), BAND_SIGMA, repeat)
    band = (12 * blurred * (1 - blurred) - 0.2).clamp_(0, 1)
    return resize_image(band, (masks.shape[2], masks.shape[3]), repeat, TRIANGLE)


def _compute_color_scores(
    masks: Tensor, memberships: Tensor, histograms: Tensor, repeat: Repeat
) -> Tensor:
    """Return P(mask | the pixel's color) - P(mask) in each pixel's neighborhood, as [1,N,H,W]."""
    cell_counts = (_split_into_cells(masks) @ memberships.mT).permute(2, 3, 0, 1)
    masked = apply_gaussian_blur(cell_counts, HISTOGRAM_SIGMA, repeat)
    posterior = (masked + 1e-3 * masked.mean(1, True)) / (
        histograms + 1e-3 * histograms.mean(1, True)
    )
    prior = masked.sum(1, True) / histograms.sum(1, True)
    scores = (posterior - prior).permute(2, 3, 0, 1).contiguous() @ memberships
    return F.pixel_shuffle(scores.flatten(2).movedim(2, 0)[None], CELL_SIZE)


def _compute_cluster_memberships(image: Tensor) -> Tensor:
    """Return the [1,CLUSTER_COUNT,H,W] soft assignment of each pixel to the color clusters."""
    colors = convert_to_opponent(image)
    samples = sample_colors(colors, count=512).cpu()
    centers = samples[:1]
    while len(centers) < CLUSTER_COUNT:  # Farthest-point sampling.
        farthest_index = torch.cdist(samples, centers).amin(1).argmax()
        centers = torch.cat([centers, samples[farthest_index, None]])
    centers = centers.to(image)
    logits = centers @ colors.flatten(2) - centers.square().sum(1, keepdim=True) / 2
    # The clamp prevents denormal results of exp, which are very slow.
    weights = logits.sub_(logits.amax(1, True)).div_(CLUSTER_SIGMA**2).clamp_min_(-20).exp_()
    return weights.div_(weights.sum(1, True)).unflatten(2, image.shape[2:])


def _split_into_cells(maps: Tensor) -> Tensor:
    """Convert [1,C,H,W] to [cell rows, cell columns, C, pixels per cell]."""
    cells = maps[0].unfold(1, CELL_SIZE, CELL_SIZE).unfold(2, CELL_SIZE, CELL_SIZE)
    return cells.movedim(0, 2).flatten(3).contiguous()

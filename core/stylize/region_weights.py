"""The per-pixel weight of each region's style, and the bounding box of each region."""

import math
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from ..base.chunks import get_pixel_limit, join_chunks
from ..image.lazy_image import LazyImage
from ..image.readers import has_any_pixel, resize_mask
from ..image.resample import PIXELS_PER_READ, TRIANGLE, resample_lazily
from ..image.windows import Window
from ..masks.refine import apply_guided_filter, get_refinement_size, refine_masks
from .regions import Region

MIN_WEIGHT = 1e-3
MAX_CACHED_WEIGHTS = 5 * 4096**2  # A third of WORKING_BYTES.
# Boxes align to this many divisions of each side, so a preview and its print get the same box.
BOX_DIVISION_COUNT = 32


def compute_region_weights(
    color: LazyImage, regions: Sequence[Region], masks: Sequence[LazyImage]
) -> LazyImage:
    """Return one channel for the main style, then one per region. The channels sum to 1."""

    def stack_weighted_masks(*maps: Tensor) -> Tensor:
        return torch.cat([x * region.weight for x, region in zip(maps, regions, strict=True)], 1)

    masks_at_size = [resize_mask(mask, color.size) for mask in masks]
    first, *others = masks_at_size
    original = refined = first.map_pixels(stack_weighted_masks, *others).cache_if_small()
    is_covered = not has_any_pixel(original, lambda x: x.sum(1) < 1 - MIN_WEIGHT)
    if refined_masks := _refine_region_masks(color, regions, masks):
        first, *others = (refined_masks.get(i, mask) for i, mask in enumerate(masks_at_size))
        refined = first.map_pixels(stack_weighted_masks, *others)

    def normalize_weights(weights: Tensor, original_weights: Tensor) -> Tensor:
        remainder = 1 - weights.sum(1, keepdim=True)
        if is_covered:  # A gap that refinement opens goes to its region, not to the main style.
            weights = weights + remainder.relu() * original_weights
            remainder = torch.zeros_like(remainder)
        weights = torch.cat([remainder, weights], 1)
        weights.masked_fill_(weights < MIN_WEIGHT, 0)
        return weights.div_(weights.sum(1, keepdim=True))

    weights = refined.map_pixels(normalize_weights, original)
    if (len(regions) + 1) * math.prod(color.size) > MAX_CACHED_WEIGHTS:
        return weights.cache_if_small()
    # Each layer reads the weights several times.
    bands = (x.pixels for x in weights.iterate_windows(get_pixel_limit(PIXELS_PER_READ)))
    return LazyImage.from_tensor(join_chunks(bands, 2, color.size[0]), color.repeat)


def find_bounding_boxes(weights: LazyImage) -> dict[int, Window]:
    """Return the bounding box of each nonzero channel of `weights`, by channel index."""
    row_maxima, column_maxima = [], None
    for _, _, pixels in weights.iterate_windows(get_pixel_limit(PIXELS_PER_READ)):
        row_maxima.append(pixels[0].amax(2))
        band_maxima = pixels[0].amax(1)
        column_maxima = band_maxima if column_maxima is None else column_maxima.maximum(band_maxima)
    assert column_maxima is not None
    return {
        index: weights.extent if weights.repeat.wraps else (_find_span(rows), _find_span(columns))
        for index, (rows, columns) in enumerate(
            zip(torch.cat(row_maxima, 1), column_maxima, strict=True)
        )
        if rows.any()
    }


def _refine_region_masks(
    color: LazyImage, regions: Sequence[Region], masks: Sequence[LazyImage]
) -> dict[int, LazyImage]:
    """Return the masks that snapping changes, at the size of `color`, by region index."""
    indices = [i for i, region in enumerate(regions) if region.snap and region.mask is not None]
    if not indices:
        return {}
    size, repeat = get_refinement_size(color.size, color.repeat), color.repeat
    coarse_masks = torch.cat(
        [resample_lazily(masks[index], size, TRIANGLE).materialize() for index in indices], 1
    )
    guide = resample_lazily(color, size, TRIANGLE).materialize()
    filters, peaks = refine_masks(guide, coarse_masks, repeat), coarse_masks.amax((0, 2, 3))
    return {
        index: resample_lazily(
            LazyImage.from_tensor(coefficients, repeat), color.size, TRIANGLE
        ).map_pixels(partial(apply_guided_filter, float(peak)), color)
        for index, coefficients, peak in zip(indices, filters, peaks, strict=True)
        if coefficients is not None
    }


def _find_span(values: Tensor) -> range:
    """Return the range of the nonzero `values`, expanded to whole box divisions."""
    length, indices = len(values), values.nonzero()
    first, last = (int(indices[end]) * BOX_DIVISION_COUNT // length for end in (0, -1))
    start, stop = (division * length / BOX_DIVISION_COUNT for division in (first, last + 1))
    return range(int(start), min(length, math.ceil(stop)))

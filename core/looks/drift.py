"""Estimate how the colors of a small image drifted from those of its aligned source.

Images are [1,3,H,W], and weights and masks [1,1,H,W]. Estimates compare the means of cells, so
that new detail and sharpening do not count as drift.
"""

import math
from collections.abc import Callable

from torch import Tensor

from ..color.lut import Lut
from ..image.alpha import concatenate_premultiplied, extrapolate_colors
from ..image.arrays import convert_to_array, convert_to_tensor
from ..image.filters import apply_gaussian_blur
from ..image.repeat import Repeat, pad_tile
from ..image.resample import TRIANGLE, resize_image
from .look import apply_luts
from .regression import fit_lut

CELLS_PER_SIDE = 64
MIN_CELL_SIDE = 3
WIDE_RADIUS = 4  # In cells. The narrow median's radius is one cell.
# OpenCV's large median filter is 8-bit, so offsets are quantized: to 1/3 of a level, within ±42.
OFFSET_SCALE = 3 * 255
# The `observation_count` of each pass of `fit_lut`.
UNIFORM_PASSES = (400, 1000, 1000, 1000, 1000)
VARYING_PASSES = (1, 20, 100, 100)
MAX_UNIFORM_OFFSET = 0.7 / 255  # A drift that leaves more than this after a LUT varies by position.
CONVERGED_ERROR = 0.05 / 255
NOISE_FACTOR = 2
MIN_CORRELATION = 0.5
MIN_EDGE_VARIANCE = (2 / 255) ** 2
# Inside a mask, a difference is a tint only if it is small, and uniform along the mask's edge.
MAX_TINT = 36 / 255
TINT_TOLERANCE = 8 / 255
MIN_TINTED_FRACTION = 0.6
PATCH_OBSERVATION_COUNT = 2


def is_aligned(image: Tensor, source: Tensor, weight: Tensor, repeat: Repeat) -> bool:
    """Return False if both images have edges at the scale of cells, in different positions."""
    first, second = (
        cells - apply_gaussian_blur(cells, 2, repeat)
        for cells in (_downsample_to_cells(x, repeat) for x in (image, source))
    )
    coverage = _downsample_to_cells(weight, repeat)
    norms = math.sqrt(math.prod(float((coverage * x.square()).mean()) for x in (first, second)))
    return (
        norms < MIN_EDGE_VARIANCE
        or float((coverage * first * second).mean()) > MIN_CORRELATION * norms
    )


def fit_global_drift(
    image: Tensor,
    source: Tensor,
    weight: Tensor,
    repeat: Repeat,
    map_image: Callable[[Lut], Tensor],
) -> Lut:
    """Return the LUT that maps the colors of `image` to those of `source`.

    `map_image` applies a LUT at a higher resolution, and downsamples the result like `image`.
    """
    coverage = _downsample_to_cells(weight, repeat)
    is_measured = coverage.flatten() > 0

    def list_cells(cells: Tensor) -> Tensor:
        return cells[0].flatten(1).T[is_measured]

    def average_cells(values: Tensor) -> Tensor:
        return _downsample_to_cells(values * weight, repeat) / coverage.clamp_min(1e-12)

    image_cells, keys = average_cells(image), list_cells(average_cells(source))
    inputs, weights = list_cells(image_cells), list_cells(coverage)[:, 0]
    for passes in (UNIFORM_PASSES, VARYING_PASSES):
        lut = fit_lut(inputs, keys, weights, keys, passes[0])
        for observation_count in passes[1:]:
            # A curve does not commute with averaging, so refit to the error that the LUT leaves.
            difference = source - map_image(lut)
            errors = average_cells(difference)
            filled = _fill_unweighted(errors, (coverage > 0).float(), repeat)
            offsets = _apply_median(filled, WIDE_RADIUS, repeat)
            if list_cells(errors).abs().mean() < CONVERGED_ERROR:
                return lut
            if passes is VARYING_PASSES:  # Keeps the LUT from fitting the tints of tiles.
                errors = errors - offsets
                difference = difference - _upsample_cells(offsets, image, repeat)
            scores = list_cells(average_cells(difference.abs())).mean(1)
            robust_weights = weights / (1 + (scores / (scores.median() + 0.5 / 255)).square())
            outputs = list_cells(map_colors(image_cells, lut) + errors)
            lut = fit_lut(inputs, outputs, robust_weights, keys, observation_count)
        if list_cells(offsets).abs().mean() < MAX_UNIFORM_OFFSET:
            break
    return lut


def map_colors(pixels: Tensor, lut: Lut) -> Tensor:
    return apply_luts(pixels.movedim(1, 3), (lut,)).movedim(3, 1)


def estimate_local_offsets(difference: Tensor, weight: Tensor, repeat: Repeat) -> Tensor:
    """Return the part of `difference` that is drift, and extrapolate it where `weight` is 0.

    Unlike a blur, a median follows the step between two tiles, and ignores displaced edges, which
    a blur would spread into halos. A narrow median refines a wide one wherever the two differ by
    more than the local noise.
    """
    difference = _fill_unweighted(difference, weight, repeat)
    narrow = _apply_median(difference, _get_cell_side(difference), repeat)
    wide = _apply_median(_downsample_to_cells(difference, repeat), WIDE_RADIUS, repeat)
    wide = _upsample_cells(wide, difference, repeat)
    noise = _downsample_to_cells((difference - narrow).abs_().mean(1, keepdim=True), repeat)
    noise = _upsample_cells(apply_gaussian_blur(noise, 1, repeat), difference, repeat)
    signal = (narrow - wide).abs_().mean(1, keepdim=True)
    confidence = 1 / (1 + (NOISE_FACTOR * noise / (signal + 1e-6)).square_().square_())
    return _fill_unweighted(wide.lerp_(narrow, confidence), weight, repeat)


def fit_patch_drift(
    image: Tensor, difference: Tensor, mask: Tensor, alpha: Tensor, repeat: Repeat
) -> Lut | None:
    """Return the LUT for a tint that the masked area has and its surroundings lack, if any.

    An inpainted patch continues its surroundings along its edge, so a tint shows there.
    """
    inside = (mask > 0.5).float()
    is_near_edge = apply_gaussian_blur(inside, _get_cell_side(mask), repeat) < 0.9
    is_edge = ((inside * alpha > 0.5) & is_near_edge)[0, 0]
    if not is_edge.any():
        return None
    tints = (difference / mask.clamp_min(0.5))[0, :, is_edge].T
    tint = tints.median(0).values
    deviations = (tints - tint).abs().amax(1) / TINT_TOLERANCE
    if tint.abs().max() > MAX_TINT or (deviations < 1).float().mean() < MIN_TINTED_FRACTION:
        return None
    sources = (image + difference)[0, :, is_edge].T.clamp(0, 1)
    weights = (deviations < 2).float()
    return fit_lut(
        (sources - tints).clamp(0, 1), sources, weights, sources, PATCH_OBSERVATION_COUNT
    )


def _get_cell_side(image: Tensor) -> int:
    return max(MIN_CELL_SIDE, round(math.sqrt(image.shape[2] * image.shape[3]) / CELLS_PER_SIDE))


def _downsample_to_cells(image: Tensor, repeat: Repeat) -> Tensor:
    height, width = (math.ceil(length / _get_cell_side(image)) for length in image.shape[2:])
    return resize_image(image, (height, width), repeat, TRIANGLE)


def _upsample_cells(cells: Tensor, image: Tensor, repeat: Repeat) -> Tensor:
    return resize_image(cells, (image.shape[2], image.shape[3]), repeat, TRIANGLE)


def _apply_median(offsets: Tensor, radius: int, repeat: Repeat) -> Tensor:
    import cv2  # Slow to import, and the host loads this module at startup.

    codes = (pad_tile(offsets, repeat, radius) * OFFSET_SCALE + 128).round_().clamp_(0, 255).byte()
    medians = convert_to_tensor(cv2.medianBlur(convert_to_array(codes), 2 * radius + 1))
    return (medians[..., radius:-radius, radius:-radius].float() - 128) / OFFSET_SCALE


def _fill_unweighted(values: Tensor, weight: Tensor, repeat: Repeat) -> Tensor:
    if weight.amin() == 1:
        return values
    filled = extrapolate_colors(concatenate_premultiplied(values, weight))
    # The extrapolation ignores `repeat`, so smooth it across the seams.
    return _upsample_cells(_downsample_to_cells(filled, repeat), values, repeat).lerp(
        values, weight
    )

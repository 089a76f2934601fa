"""Estimate height from brightness, and roughness and occlusion from height, on [1,1,H,W] tiles.

Every scale is a fraction of the tile's mean side, so a preview predicts the full size.
"""

import math

import torch
from torch import Tensor

from ..image.arrays import downsample_area
from ..image.filters import apply_periodic_box_blur
from ..image.repeat import Repeat
from ..image.resample import TRIANGLE, resize_image
from ..image.windows import Size

MAX_STATISTICS_PIXELS = MAX_FILTERED_PIXELS = 512**2
# An octave's weight is its wavelength to a power in this range, from no detail to full detail.
SMOOTH_EXPONENT, DETAILED_EXPONENT = 1.3, 0.1
HEIGHT_GAIN = 1.1  # Per standard deviation, inside a sigmoid that leaves no flat peaks.
MAX_PEAK_DEVIATIONS = 3
MIN_DEVIATION = 0.01  # A plainer image stays flatter, so that its noise is not amplified.
OCCLUSION_RADII = (1 / 96, 1 / 40, 1 / 16)
OCCLUSION_GAIN = 6.0
GRAIN_RADIUS, GRAIN_AREA_RADIUS = 1 / 256, 1 / 96
GRAIN_WEIGHT, CAVITY_WEIGHT = 0.7, 1.2


def estimate_height(luma: Tensor, repeat: Repeat, feature_size: float, detail: float) -> Tensor:
    """Return a height in 0..1: brightness, weighted by octave so that bright areas become domes."""
    feature_pixels = max(2, feature_size * math.sqrt(luma.numel()))
    levels = [luma]
    for octave in range(1, math.ceil(math.log2(feature_pixels)) + 1):
        size = _get_level_size(luma, repeat, 2**octave)
        levels.append(_downsample_level(levels[-1], size, repeat))
    exponent = SMOOTH_EXPONENT + detail * (DETAILED_EXPONENT - SMOOTH_EXPONENT)
    scales = 2 ** torch.arange(len(levels)) / feature_pixels
    # The Laplacian levels' weights fade out at `feature_size`. Differences give the Gaussian ones.
    weights = (4 * scales).clamp_max(1) ** exponent * scales.log2().neg().clamp(0, 1)
    *finer_weights, coarsest_weight = weights.diff(prepend=torch.zeros(1)).tolist()
    height = levels.pop() * coarsest_weight
    for level, weight in zip(reversed(levels), reversed(finer_weights), strict=True):
        size = level.shape[2], level.shape[3]
        height = resize_image(height, size, repeat).add_(level, alpha=weight)
    stride = math.ceil(math.sqrt(height.numel() / MAX_STATISTICS_PIXELS))
    samples = height[..., ::stride, ::stride]
    deviation, mean = torch.std_mean(samples, correction=0)
    # A few isolated bumps have a low deviation, and would saturate the sigmoid.
    deviation = deviation.maximum((samples - mean).abs().quantile(0.999) / MAX_PEAK_DEVIATIONS)
    return height.sub_(mean).mul_(HEIGHT_GAIN / deviation.clamp_min(MIN_DEVIATION)).sigmoid_()


def estimate_occlusion(height: Tensor, repeat: Repeat, depth: float, strength: float) -> Tensor:
    """Return the unoccluded fraction of the sky, from the slopes up to the surroundings."""
    horizon = torch.zeros_like(height)
    for radius in OCCLUSION_RADII:
        slope = (_blur_tile(height, repeat, radius) - height).relu_().mul_(depth / radius)
        horizon += slope / (1 + slope.square()).sqrt_()
    return horizon.mul_(-strength * OCCLUSION_GAIN / len(OCCLUSION_RADII)).exp_()


def estimate_roughness(luma: Tensor, height: Tensor, repeat: Repeat, mean: float) -> Tensor:
    """Return a roughness around `mean`, higher in grainy areas and in cavities, which hold dust."""
    grain = (luma - _blur_tile(luma, repeat, GRAIN_RADIUS)).abs_()
    grain = _blur_tile(grain, repeat, GRAIN_AREA_RADIUS).relu_() + MIN_DEVIATION
    variation = GRAIN_WEIGHT * grain.log_() - CAVITY_WEIGHT * height
    # The amplitude vanishes at 0 and 1, so the result stays in range.
    return (variation - variation.mean()).tanh_().mul_(mean * (1 - mean)).add_(mean)


def _downsample_level(level: Tensor, size: Size, repeat: Repeat) -> Tensor:
    if level.numel() > MAX_FILTERED_PIXELS:
        return downsample_area(level, size)
    # Aliasing in the heavily weighted levels would give equal features different heights.
    return resize_image(apply_periodic_box_blur(level, repeat), size, repeat, TRIANGLE)


def _blur_tile(tile: Tensor, repeat: Repeat, radius: float) -> Tensor:
    """Blur by about `radius`, a fraction of the mean side, in time that is independent of it."""
    size = _get_level_size(tile, repeat, max(1, radius * math.sqrt(tile.numel())))
    coarse = apply_periodic_box_blur(resize_image(tile, size, repeat, TRIANGLE), repeat)
    return resize_image(coarse, (tile.shape[2], tile.shape[3]), repeat)


def _get_level_size(tile: Tensor, repeat: Repeat, scale: float) -> Size:
    """Return the size of `tile` over `scale`, such that the layout's offsets are whole pixels."""
    multiples = repeat.drop.denominator, repeat.slide.denominator
    height, width = (
        min(side, multiple * max(1, round(side / scale / multiple)))
        for side, multiple in zip(tile.shape[2:], multiples, strict=True)
    )
    return height, width

"""Color curves that map one luma histogram to another, as far as edges stay intact.

A curve turns a color into `luma + chroma_gain * chroma + offsets[luma]`.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.tensor_cache import get_constant, get_identity
from ..color.spaces import LUMA_WEIGHTS
from .tokens import BIN_COUNT, HISTOGRAM_CHANNELS

# Penalties on a curve's slope: everywhere, and on its deviation from the common slope at edges.
SMOOTHNESS_WEIGHT, EDGE_WEIGHT = 0.01, 5.0
COMMON_SLOPE_GAIN = 1.2  # Restores the contrast that smoothing and averaging lose.
# The minimums are scaled by the brightness ratio, so that a night can be dark, and a
# brightened object gains contrast.
MIN_SLOPE, MIN_COMMON_SLOPE, MAX_SLOPE = 0.75, 0.8, 2.5
MIN_GLOBAL_SLOPE = 0.47
MAX_BRIGHTNESS_RATIO = 1.6
MAX_CHROMA_SLOPE, MAX_CHROMA_GAIN = 2.0, 1.5
# Every curve also maps the content's darkest and brightest pixels to the style's.
EXTREME_FRACTION, BLACK_WEIGHT, WHITE_WEIGHT = 0.02, 4.0, 2.0
CHROMA_VARIANCE_FLOOR = 2e-6


class Curves(NamedTuple):
    offsets: Tensor  # [B,groups,BIN_COUNT,3]
    chroma_gain: Tensor  # [B,groups,1,1]


class Histograms(NamedTuple):
    """The fields are [B,groups,BIN_COUNT,C]."""

    mass: Tensor
    color: Tensor  # The mean of each bin.
    chroma_energy: Tensor
    edge_energy: Tensor

    @classmethod
    def from_sums(cls, sums: Tensor) -> "Histograms":
        mass, color, *energies = sums.split(HISTOGRAM_CHANNELS, 3)
        mass = mass.clamp_min(1e-7)
        return cls(mass, color / mass, *energies)

    def compute_chroma_variance(self) -> Tensor:
        """Return the variance that luma does not explain: about 0 for a gray or sepia image."""
        explained = extract_chroma(self.color).square().sum(3, keepdim=True) * self.mass
        return (self.chroma_energy - explained).sum(2, keepdim=True).relu()

    def compute_brightness(self) -> Tensor:
        return self.mass.mT @ extract_luma(self.color)


def extract_luma(colors: Tensor) -> Tensor:
    """Return the [...,1] luma of [...,3] `colors`."""
    return colors @ get_constant(LUMA_WEIGHTS, colors)[:, None]


def extract_chroma(colors: Tensor) -> Tensor:
    return colors - extract_luma(colors)


def fit_curves(source: Histograms, target: Histograms, group_weights: Tensor) -> Curves:
    """Fit one curve per group. The last group is the whole image; equal inputs give no change."""
    source_variance, target_variance = (
        x.compute_chroma_variance() + CHROMA_VARIANCE_FLOOR for x in (source, target)
    )
    gain = (target_variance / source_variance).sqrt().clamp_max(MAX_CHROMA_GAIN)
    mass, change_sums = _transport_colors(source, target, gain)
    slopes = _solve_slopes(mass, change_sums, torch.full_like(mass[:, :, 1:], SMOOTHNESS_WEIGHT), 0)
    chroma_slopes = extract_chroma(slopes)
    chroma_slopes /= (chroma_slopes.norm(dim=3, keepdim=True) / MAX_CHROMA_SLOPE).clamp_min(1)

    # Edges keep their relative strength if all of them get one common slope.
    edge_energy = source.edge_energy[:, :, 1:] + source.edge_energy[:, :, :-1] + 1e-9
    edge_energy = edge_energy / edge_energy[:, -1:].sum(2, keepdim=True)
    edge_weights = F.normalize(edge_energy * group_weights[..., None], p=1, dim=(1, 2))
    luma_slopes = (1 + extract_luma(slopes)).clamp(0.1, MAX_SLOPE)
    common_slope = COMMON_SLOPE_GAIN * (luma_slopes * edge_weights).sum((1, 2), keepdim=True)
    brightness_ratio = (
        (target.compute_brightness() + 0.02) / (source.compute_brightness() + 0.02)
    ).clamp_max(MAX_BRIGHTNESS_RATIO)
    common_slope = common_slope.maximum(MIN_COMMON_SLOPE * brightness_ratio[:, -1:])
    stiffness = SMOOTHNESS_WEIGHT + EDGE_WEIGHT * edge_energy
    luma_slopes = _solve_slopes(mass, extract_luma(change_sums), stiffness, common_slope - 1)
    # The whole image's curve may compress more, so that it can reach a pale style's range.
    global_minimum = MIN_GLOBAL_SLOPE * brightness_ratio[:, -1:].clamp_max(1)
    minimums = torch.cat([MIN_SLOPE * brightness_ratio[:, :-1], global_minimum], 1)
    luma_slopes = luma_slopes.maximum(minimums - 1).clamp_max(MAX_SLOPE - 1)

    offsets = F.pad((luma_slopes + chroma_slopes).cumsum(2) / (BIN_COUNT - 1), (0, 0, 1, 0))
    residual = (change_sums - offsets * mass).sum(2, keepdim=True) / mass.sum(2, keepdim=True)
    return Curves(offsets + residual, gain)


def _transport_colors(
    source: Histograms, target: Histograms, gain: Tensor
) -> tuple[Tensor, Tensor]:
    """Match luma quantiles. Return each source bin's weight, and its weighted color change."""
    source_ends, target_ends = source.mass.cumsum(2), target.mass.cumsum(2)
    starts = (source_ends - source.mass).maximum((target_ends - target.mass).mT)
    ends = source_ends.minimum(target_ends.mT)
    plan = (ends - starts).relu_()
    starts, ends = starts[:, -1:], ends[:, -1:]
    extremes = BLACK_WEIGHT * (ends.clamp_max(EXTREME_FRACTION) - starts).relu_()
    extremes += WHITE_WEIGHT * (ends - starts.clamp_min(1 - EXTREME_FRACTION)).relu_()
    extreme_mass = extremes.sum(3, keepdim=True)
    source_sums = source.mass * source.color + extreme_mass * source.color[:, -1:]
    target_sums = plan @ target.color + extremes @ target.color[:, -1:]
    change_sums = target_sums - extract_luma(source_sums).lerp(source_sums, gain)
    return source.mass + extreme_mass, change_sums


def _solve_slopes(
    mass: Tensor, change_sums: Tensor, stiffness: Tensor, prior_slope: Tensor | float
) -> Tensor:
    """Fit offsets by least squares, with `stiffness` toward `prior_slope`; return their slopes."""
    differences = get_identity(BIN_COUNT, mass.device).diff(dim=0)
    matrix = mass[..., 0].diag_embed() + differences.T @ (stiffness * differences)
    prior = differences.T @ (stiffness * prior_slope / (BIN_COUNT - 1))
    return torch.linalg.solve_ex(matrix, change_sums + prior).result.diff(dim=2) * (BIN_COUNT - 1)

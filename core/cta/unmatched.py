"""Limits for objects without a match, which take the style's light but not its objects' colors."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..base.tensor_cache import get_constant
from ..color.spaces import compute_luma
from .curves import Histograms, extract_chroma, extract_luma

# The fractions of the global curve that are kept. Lifted blacks and dimmed whites look like haze.
BLACK_LIFT_FRACTION, MAX_LIFT_FRACTION, WHITE_DIMMING_FRACTION = 0.33, 0.75, 0.75
CAST_FRACTION, TINT_FRACTION = 0.75, 0.25
MAX_LIFT, MAX_CAST = 0.25, 0.25  # Soft limits on the added luma, and on the chroma's norm.
# As a fraction of |red - blue|. Pure yellow, red and cyan have 0.5.
MAX_NATURAL_TINT = 0.2
# Skin of every tone: centers and radii of (green - blue) / (red - blue) and (red - blue) / red.
SKIN_HUE, SKIN_SATURATION = (0.42, 0.4), (0.42, 0.36)
SKIN_PROTECTION = 0.72
# Protection fades out over these cosines: a match this close is skin, or the same material.
SKIN_SIMILARITY_RANGE = (0.35, 0.55)
GRAY_STYLE_CHROMA = 0.04  # A style with less RMS chroma desaturates skin too.
SCENE_STD_RANGE = (0.035, 0.07)
ONE_HUE_RANGE = (0.75, 0.92)  # Of the mean chroma's norm over the RMS chroma.


class StyleTraits(NamedTuple):
    """[B,1,1,1] scores from 0 to 1."""

    is_scene: Tensor  # 0 for a color swatch, which asks for exactly its color.
    has_one_hue: Tensor  # A hue that covers the whole style is its light, as in a sunset.
    has_color: Tensor


def score_style_traits(style: Histograms) -> StyleTraits:
    """`style` has one group: the whole image."""
    mean = style.mass.mT @ style.color
    luma_std = (style.mass.mT @ extract_luma(style.color - mean).square()).sqrt()
    rms_chroma = (style.chroma_energy.sum(2, keepdim=True) + 1e-8).sqrt()
    hue_consistency = extract_chroma(mean).norm(dim=3, keepdim=True) / rms_chroma
    return StyleTraits(
        _evaluate_ramp(luma_std, *SCENE_STD_RANGE),
        _evaluate_ramp(hue_consistency, *ONE_HUE_RANGE),
        _evaluate_ramp(rms_chroma, 0, GRAY_STYLE_CHROMA),
    )


def limit_global_curve(offsets: Tensor, traits: StyleTraits) -> Tensor:
    """Return the `offsets` with less haze, color cast and, above all, green or magenta."""
    luma, chroma = extract_luma(offsets), extract_chroma(offsets)
    levels = torch.linspace(0, 1, luma.shape[2], device=luma.device)[:, None]
    lift_fractions = (BLACK_LIFT_FRACTION + 1.5 * levels).clamp_max(MAX_LIFT_FRACTION)
    lift = MAX_LIFT * (luma * lift_fractions / MAX_LIFT).tanh()
    luma = torch.where(luma > 0, lift, luma * (1 - (1 - WHITE_DIMMING_FRACTION) * levels))

    green_axis = extract_chroma(get_constant((0, 1, 0), luma))
    cast = CAST_FRACTION * (chroma - (1 - TINT_FRACTION) * compute_tint(chroma, 3) * green_axis)
    cast = cast * (1 + cast.square().sum(3, keepdim=True) / MAX_CAST**2).rsqrt()
    cast = cast.lerp(chroma, traits.has_one_hue) * (lift_fractions / MAX_LIFT_FRACTION)
    return offsets.lerp(luma + cast, traits.is_scene)


def _evaluate_ramp(values: Tensor, start: float, stop: float) -> Tensor:
    return ((values - start) / (stop - start)).clamp(0, 1)


def compute_tint(colors: Tensor, dim: int, natural_tint: float = MAX_NATURAL_TINT) -> Tensor:
    """Return green as positive and magenta as negative. Illuminants, orange to blue, give 0."""
    red, green, blue = colors.split(1, dim)
    tint, natural = green - (red + blue) / 2, natural_tint * (red - blue).abs()
    return tint - tint.clamp(-natural, natural)


def protect_skin(color: Tensor, graded: Tensor, similarity: Tensor, traits: StyleTraits) -> Tensor:
    """Return `graded` with the hue and saturation of `color` in unmatched skin-colored pixels."""
    red, green, blue = color.split(1, 1)
    warmth = (red - blue).clamp_min(1e-3)
    distance = torch.maximum(
        ((green - blue) / warmth - SKIN_HUE[0]).abs() / SKIN_HUE[1],
        (warmth / (red + 0.02) - SKIN_SATURATION[0]).abs() / SKIN_SATURATION[1],
    )
    weight = (3 - 3 * distance).clamp(0, 1)
    weight *= 1 - _evaluate_ramp(similarity, *SKIN_SIMILARITY_RANGE)
    weight *= SKIN_PROTECTION * traits.has_color * traits.is_scene
    luma, graded_luma = compute_luma(color), compute_luma(graded)
    exposure = ((graded_luma + 0.02) / (luma + 0.02)).clamp(0, 1.3)
    return graded.lerp(graded_luma + exposure * (color - luma), weight)

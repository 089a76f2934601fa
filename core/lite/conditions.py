"""The maps that tie the synthesis to the content, and the step that applies them."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..color.spaces import compute_luma
from ..color.transfer import PaletteMap
from ..image.filters import upsample_bilinear
from .filters import apply_blur, dilate_lines, pool_blocks, sum_channels

FLAT_STD = 0.005
LIGHT_SIDE_GAIN = 0.5
CHROMA_RESTORATION = 0.2  # Relative to luma's, so that the strokes keep their own hues.
FLAT_CHROMA_RESTORATION = 0.6
MAX_FLAT_STD = 0.16
OUTLINE_STD = 0.016
SURROUND_WEIGHT = 2.5
EDGE_STD = 0.023
# Lettering and flat motifs have only their edges, so they get `outline_strength` to this power.
DRAWN_EXPONENT = 0.25
FACE_PROTECTION = 0.72
EDGE_GAIN_RANGE = (0.65, 1.1)


class Conditions(NamedTuple):
    guide: Tensor  # The content in the style's palette.
    luma: Tensor  # The content's.
    flatness: Tensor
    protection: Tensor  # 1 on outlines that must equal the content's.

    @classmethod
    def from_channels(cls, stacked: Tensor) -> "Conditions":
        return cls(*stacked.split((3, 1, 1, 1), 1))


class RestorationGains(NamedTuple):
    low_frequency: float
    edge_contrast: float
    edge_blend: float
    max_stroke_ratio: float = 0.7  # Of the strokes' contrast to an edge's.
    is_final: bool = False


@dataclass(frozen=True, kw_only=True)
class ContentStatistics:
    """Everything that the conditions need from the whole image."""

    palette: PaletteMap
    detail_std: Tensor
    detail_gain: Tensor  # The contrast of the guide's strong edges, which follows the style's.
    edge_gain: Tensor  # The contrast of protected edges, relative to the content's.


def compute_luma_detail(luma: Tensor, factor: int) -> Tensor:
    return luma - upsample_bilinear(apply_blur(pool_blocks(luma, factor), 2), factor)


def widen_lines(lines: Tensor, outline_strength: float) -> Tensor:
    """Cover the whole slope of each edge: up to 2 more pixels a side, at `outline_strength` 1."""
    amplified = apply_blur(lines, 2).mul_(0.9 + 12 * outline_strength**5)
    return amplified.minimum(dilate_lines(lines, 2)).maximum(lines)


def compute_conditions(
    statistics: ContentStatistics,
    outline_strength: float,
    level: int,
    content: Tensor,
    faces: Tensor,
    outlines: Tensor | None = None,
) -> Tensor:
    """Return the stacked `Conditions`. `content` is at `level`, and `faces` at level 2."""
    factor = 4 >> level
    luma = compute_luma(content)
    # At half the resolution, a slope has four times the energy, and a pixel is already an area.
    pixel_energy = sum_channels((content - apply_blur(content)).square_()).div_(3 * 4**level)
    energy = pixel_energy if level else apply_blur(pixel_energy)
    flatness = (energy / -(FLAT_STD**2)).clamp_min_(-20).exp_()
    flat_coverage = apply_blur(pool_blocks(flatness, factor), 2)
    # Small flat spots, such as clipped highlights, are no background.
    near_flat = upsample_bilinear((3 * flat_coverage - 0.3).clamp_(0, 1), factor)
    flatness *= near_flat
    guide = statistics.palette(content)
    details = compute_luma_detail(torch.cat([luma, compute_luma(guide)], 1), factor)
    target = details[:, :1].div_(statistics.detail_std).tanh_().mul_(statistics.detail_gain)
    # Raise each edge that the palette flattened. Its light side would glow, so it gets less.
    missing = target.sub_(details[:, 1:].clamp(target.clamp_max(0), target.clamp_min(0)))
    missing.sub_(missing.clamp_min(0), alpha=1 - LIGHT_SIDE_GAIN)
    # Beside a flat background, added contrast would be a halo.
    guide.addcmul_(missing, 1 - near_flat)
    if outlines is None:
        # An edge among many others is texture, unless it borders a flat background.
        is_drawn = dilate_lines((5 * flat_coverage - 0.3).clamp_(0, 1), 1)
        surround = apply_blur(pool_blocks(energy, factor), 2).mul_(1 - is_drawn)
        strength = outline_strength + is_drawn * (
            outline_strength**DRAWN_EXPONENT - outline_strength
        )
        surround, strength = upsample_bilinear(torch.cat([surround, strength], 1), factor).split(
            1, 1
        )
        edges = (pixel_energy / (OUTLINE_STD**2 + SURROUND_WEIGHT * surround)).clamp_max_(1)
        outlines = widen_lines(edges.square_(), outline_strength).mul_(strength)
    else:
        outlines = outline_strength * widen_lines(outlines, outline_strength)
    protection = outlines.maximum(upsample_bilinear(FACE_PROTECTION * faces, factor))
    return torch.cat([guide.clamp_(0, 1), luma, flatness, protection], 1)


def restore_content(
    image: Tensor, conditions: Conditions, level: int, gains: RestorationGains, structure: float
) -> Tensor:
    """Move `image` toward the guide: in broad color, and where the content has edges."""
    guide, luma, flatness, protection = conditions
    difference = guide - image
    # Only flat pixels enter this mean, so a background has one color up to its edges.
    factor, weight = 8 >> level, flatness ** (1 + level) if level else flatness
    sums = apply_blur(pool_blocks(torch.cat([weight * difference, weight], 1), factor), 2)
    mean = reduce_chroma(sums[:, :3] / (sums[:, 3:] + 0.02), FLAT_CHROMA_RESTORATION)
    difference.addcmul_(weight, F.interpolate(mean, scale_factor=factor, mode="bilinear"), value=-1)

    if gains.is_final:  # Harsh strokes would compete with the subject.
        excess = apply_blur(pool_blocks(sum_channels(difference.square()), factor), 2) / (
            3 * MAX_FLAT_STD**2
        )
        attenuation = 1 - (1 + excess.square_()) ** -0.25
        difference.addcmul_(difference, flatness * upsample_bilinear(attenuation, factor), value=-1)

    stacked = torch.cat([guide, luma, difference], 1)
    smooth = apply_blur(stacked, 2)
    guide_band, luma_band, difference_band = stacked.sub_(smooth).split((3, 1, 3), 1)
    products = [
        sum_channels(guide_band * guide_band),
        sum_channels(guide_band * difference_band),
        sum_channels(difference_band.square()),
        luma_band.square(),
    ]
    moments = apply_blur(pool_blocks(torch.cat(products, 1), 2))
    energy, deficit, stroke_energy, luma_energy = moments.split(1, 1)
    luma_energy = luma_energy + energy / 6
    edges = structure * luma_energy / (luma_energy + EDGE_STD**2)
    # Add only the part of each edge that the strokes lack, so that they continue up to it.
    missing = ((deficit - energy * (1 - gains.edge_contrast * edges)) / (energy + 3e-5)).clamp_(
        0, 1
    )
    # Strokes with far more contrast than an edge would hide it.
    excess = 1 - (gains.max_stroke_ratio * (energy / (stroke_energy + 1e-5)).sqrt()).clamp_max_(1)
    maps = torch.cat([missing * edges, (gains.edge_blend * edges).maximum(excess) * edges], 1)
    band_gain, blend = upsample_bilinear(maps, 2).split(1, 1)
    if gains.low_frequency:
        low_gain = gains.low_frequency * (1 + structure) / 2
        difference.sub_(reduce_chroma(smooth[:, 4:]), alpha=low_gain)
    difference.addcmul_(band_gain, guide_band, value=-1)
    return torch.addcmul(guide, difference, (blend - 1) * (1 - protection**3))


def reduce_chroma(image: Tensor, gain: float = CHROMA_RESTORATION) -> Tensor:
    return compute_luma(image).lerp(image, gain)


def compute_firmness(protection: Tensor) -> Tensor:
    return protection.square().square_()


def compute_missing_luma(guide: Tensor, luma: Tensor, edge_gain: Tensor) -> Tensor:
    """A palette flattens some edges and steepens others. With this added, all have one gain."""
    return edge_gain * luma - compute_luma(guide)


def enforce_outlines(image: Tensor, conditions: Conditions, edge_gain: Tensor) -> Tensor:
    missing = compute_missing_luma(conditions.guide, conditions.luma, edge_gain)
    target = conditions.guide + compute_luma_detail(missing, 4)
    return image.lerp(target, compute_firmness(conditions.protection))

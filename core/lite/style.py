"""One or more style references, encoded once for any number of contents."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ..base.progress import InterruptCheck
from ..color.spaces import Moments, compute_luma, sample_colors
from ..image.filters import compute_weighted_mean
from ..image.lazy_image import LazyImage
from ..image.readers import read_style
from ..image.resample import resample_lazily
from ..image.windows import Window
from .atlas import AtlasLevel, build_atlas, stack_references
from .conditions import compute_luma_detail
from .filters import pool_blocks
from .geometry import compute_style_scale, compute_style_size
from .working_image import resize_lazily

LEVEL_COUNT = 4
REFERENCE_GAP = 8
MIN_REFERENCE_SIDE = 200
# Areas are duller than pixels, and blending patches dulls them again.
PALETTE_SPREAD = 1.12
GRAY_CHROMA_VARIANCE = 1e-4
MAX_DETAIL_PIXELS = 5000**2
MIN_DETAIL_RATIO = 1.25  # A style with less resolution beyond its working size adds nothing.


@dataclass(frozen=True, kw_only=True)
class Style:
    atlas: list[AtlasLevel]
    finest_level: int  # The level of the atlas that is rendered.
    colors: Tensor  # [N,3]
    mean_color: Tensor
    colorfulness: Tensor  # From 0 for a gray style to 1.
    color_covariance: Tensor
    detail_std: Tensor
    print_detail: Tensor | None  # The luma above that level's resolution, at an integer multiple.

    @property
    def byte_count(self) -> int:
        detail_bytes = 0 if self.print_detail is None else self.print_detail.nbytes
        return 6 * self.atlas[0].pixels.nbytes + detail_bytes  # Mostly keys.


def encode_references(
    references: Tensor,
    style_scale: float,
    print_factor: int,
    device: torch.device,
    check_interrupt: InterruptCheck,
    finest_level: int = 0,
) -> Style:
    """`references` is [N,H,W,C]. `print_factor` is the result's size in rendered sizes."""
    sources, images, alphas = [], [], []
    for reference in references.split(1):
        color, alpha = read_style(reference, device, check_interrupt)
        scale = style_scale * compute_style_scale(color.size)
        if alpha:
            box = _find_visible_box(alpha)
            color, alpha = color.crop_box(box), alpha.crop_box(box)
            alpha = _reflect_to_min_size(alpha, scale)
        color = _reflect_to_min_size(color, scale)
        size = compute_style_size(color.size, scale)
        sources.append(color)
        images.append(image := resize_lazily(color, size).materialize())
        alphas.append(
            resize_lazily(alpha, size).materialize() if alpha else torch.ones_like(image[:, :1])
        )
    pixels, visibility = (stack_references(x, REFERENCE_GAP) for x in (images, alphas))
    atlas = build_atlas(pixels, visibility, LEVEL_COUNT)
    # Colors of 4x4 areas, not of pixels: a pen's black is no color for a whole wall.
    colors = sample_colors(atlas[2].pixels, atlas[2].visibility ** 8)
    detail = compute_luma_detail(compute_luma(atlas[1].pixels), 2)
    moments = Moments.from_colors(colors)
    colors = moments.mean.lerp(colors, PALETTE_SPREAD).clamp_(0, 1)
    chroma_variance = colors.diff(dim=1).var(0).sum()
    return Style(
        atlas=atlas,
        finest_level=finest_level,
        colors=colors,
        mean_color=colors.mean(0),
        colorfulness=chroma_variance / (chroma_variance + GRAY_CHROMA_VARIANCE),
        color_covariance=moments.covariance,
        detail_std=compute_weighted_mean(
            detail.square(), 1 - atlas[1].visibility_costs.sign()
        ).sqrt(),
        print_detail=_extract_print_detail(sources, images, finest_level, print_factor),
    )


def _reflect_to_min_size(image: LazyImage, scale: float) -> LazyImage:
    """A small reference has too few whole patches, which would repeat on the token grid."""
    height, width = (max(side, math.ceil(MIN_REFERENCE_SIDE / scale)) for side in image.size)
    return LazyImage((height, width), image.repeat, image.read_periodic)


def _find_visible_box(alpha: LazyImage) -> Window:
    pixels = alpha.materialize()[0, 0]
    rows, columns = (pixels.amax(axis).cpu().nonzero()[[0, -1], 0].tolist() for axis in (1, 0))
    return range(rows[0], rows[1] + 1), range(columns[0], columns[1] + 1)


def _extract_print_detail(
    sources: list[LazyImage], images: list[Tensor], level: int, print_factor: int
) -> Tensor | None:
    if print_factor < 2:
        return None
    images = [pool_blocks(x, 2**level) for x in images]
    ratio = max(source.size[0] / x.shape[2] for source, x in zip(sources, images, strict=True))
    max_factor = math.isqrt(MAX_DETAIL_PIXELS // sum(x[0, 0].numel() for x in images))
    factor = min(print_factor, max_factor, math.ceil(ratio))
    if factor < 2 or ratio < MIN_DETAIL_RATIO:
        return None
    details = []
    for source, image in zip(sources, images, strict=True):
        size = image.shape[2] * factor, image.shape[3] * factor
        full, smooth = (
            resample_lazily(x.map_pixels(compute_luma), size).materialize()
            for x in (source, LazyImage.from_tensor(image))
        )
        details.append(full.sub_(smooth))
    return stack_references(details, (REFERENCE_GAP >> level) * factor)

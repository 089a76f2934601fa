"""A style, encoded once for any number of contents."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..base.progress import InterruptCheck
from ..image.readers import read_style
from ..image.resample import resample_lazily
from ..lite.geometry import compute_style_scale, compute_style_size
from .base_layer import StyleFeatures, extract_style_features
from .network import LiteStyleFusion
from .print_detail import DetailAtlas, build_detail_atlas, limit_factor


@dataclass(frozen=True)
class Style:
    features: StyleFeatures
    keys_and_values: tuple[Tensor, Tensor]
    detail_atlas: DetailAtlas | None  # For a print, if the style has the resolution.

    @property
    def byte_count(self) -> int:
        return sum(x.blocks.nbytes for x in (self.features.atlas, self.detail_atlas) if x)


def encode_reference(
    network: LiteStyleFusion,
    reference: Tensor,
    style_scale: float,
    print_factor: int,
    device: torch.device,
    check_interrupt: InterruptCheck,
) -> Style:
    """`reference` is [1,H,W,C]. `print_factor` is the result's size in working sizes."""
    color, alpha = read_style(reference, device, check_interrupt)
    size = compute_style_size(color.size, style_scale * compute_style_scale(color.size))
    image = resample_lazily(color, size).materialize().clamp(0, 1)
    visibility = resample_lazily(alpha, size).materialize().clamp(0, 1) if alpha else None
    factor = limit_factor(print_factor, color.size, size)
    return Style(
        extract_style_features(image, visibility),
        network.attention.encode_style(network.tokenize_image(image)),
        build_detail_atlas(color, image, factor, check_interrupt) if factor > 1 else None,
    )

"""The format-1 network's implementation of the pipeline's `Stylizer` protocol."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from ..base.errors import InputError
from ..base.progress import InterruptCheck, Progress
from ..image.repeat import Repeat
from ..image.stylizer_input import StylizerInput
from ..image.windows import ImageWindow, Size
from ..lite.analysis import Controls
from ..lite.geometry import WorkingGeometry, plan_geometry
from .analysis import Analysis, analyze_image
from .geometry import COARSE_CELL, PaddedGrid
from .network import LiteStyleFusion
from .print_detail import get_requested_factor
from .render import render_image
from .style import Style, encode_reference


@dataclass(frozen=True, kw_only=True)
class PainterlyStylizer:
    network: LiteStyleFusion
    device: torch.device
    controls: Controls  # This network has no early exit, so `is_draft` has no effect.
    stroke_scale: float

    def get_batch_limit(self, size: Size, repeat: Repeat) -> int:
        return 1

    def get_cache_key(self, stylizer_input: StylizerInput) -> Hashable:
        return *self._get_style_scales(stylizer_input), self.device

    def encode_style(
        self, style: Tensor, stylizer_input: StylizerInput, check_interrupt: InterruptCheck
    ) -> Style:
        if len(style) > 1:
            raise InputError(
                f"style_batch is pooled, with {len(style)} references, but model holds format-1 "
                "weights, which take one. Use one style image, or litestylefusion.safetensors."
            )
        scales = self._get_style_scales(stylizer_input)
        return encode_reference(self.network, style, *scales, self.device, check_interrupt)

    def analyze_content(
        self, stylizer_input: StylizerInput, style_features: Style, progress: Progress
    ) -> Analysis:
        grid = PaddedGrid(self._plan_geometry(stylizer_input).size, stylizer_input.color.repeat)
        return analyze_image(
            self.network, stylizer_input, style_features, grid, self.controls, progress
        )

    def render_windows(
        self, analysis: Analysis, max_pixels: int, progress: Progress
    ) -> Iterator[ImageWindow]:
        for window in render_image(self.network.decoder, analysis, max_pixels, progress):
            yield window._replace(pixels=window.pixels.clamp_(0, 1))

    def _plan_geometry(self, stylizer_input: StylizerInput) -> WorkingGeometry:
        color, frame_size = stylizer_input.color, stylizer_input.frame_size
        return plan_geometry(
            color.size, frame_size, self.stroke_scale, color.repeat, 1, COARSE_CELL
        )

    def _get_style_scales(self, stylizer_input: StylizerInput) -> tuple[float, int]:
        size, style_scale = self._plan_geometry(stylizer_input)
        return style_scale, get_requested_factor(stylizer_input.color.size[0] / size[0])

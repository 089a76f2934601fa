"""LiteStyleFusion's implementation of the pipeline's `Stylizer` protocol."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from ..base.memory import BYTES_PER_WINDOW_PIXEL, WORKING_BYTES
from ..base.progress import InterruptCheck, Progress
from ..image.repeat import Repeat
from ..image.stylizer_input import StylizerInput
from ..image.windows import ImageWindow, Size
from .analysis import Analysis, Controls, analyze_image
from .geometry import WorkingGeometry, plan_geometry
from .network import LiteStyleFusion
from .render import render_image
from .style import MIN_DETAIL_RATIO, Style, encode_references

MAX_PRINT_FACTOR = 8
# A draft below the working size is rendered at half of it. A larger one would look embossed.
MAX_SMALL_DRAFT_RATIO = 0.98  # The working size is rounded.


@dataclass(frozen=True, kw_only=True)
class PainterlyStylizer:
    network: LiteStyleFusion
    device: torch.device
    controls: Controls
    stroke_scale: float

    def get_batch_limit(self, size: Size, repeat: Repeat) -> int:
        working_size = plan_geometry(size, size, self.stroke_scale, repeat).size
        return max(1, WORKING_BYTES // (BYTES_PER_WINDOW_PIXEL * math.prod(working_size)))

    def get_cache_key(self, stylizer_input: StylizerInput) -> Hashable:
        return *self._plan_style(stylizer_input), self.device

    def encode_style(
        self, style: Tensor, stylizer_input: StylizerInput, check_interrupt: InterruptCheck
    ) -> Style:
        scale, factor, level = self._plan_style(stylizer_input)
        return encode_references(style, scale, factor, self.device, check_interrupt, level)

    def analyze_content(
        self, stylizer_input: StylizerInput, style_features: Style, progress: Progress
    ) -> Analysis:
        size = self._plan_geometry(stylizer_input).size
        return analyze_image(
            self.network, stylizer_input, style_features, size, self.controls, progress
        )

    def render_windows(
        self, analysis: Analysis, max_pixels: int, progress: Progress
    ) -> Iterator[ImageWindow]:
        for window in render_image(self.network.decoder, analysis, max_pixels, progress):
            window.pixels.clamp_(0, 1)
            yield window

    def _plan_geometry(self, stylizer_input: StylizerInput) -> WorkingGeometry:
        color = stylizer_input.color
        return plan_geometry(color.size, stylizer_input.frame_size, self.stroke_scale, color.repeat)

    def _plan_style(self, stylizer_input: StylizerInput) -> tuple[float, int, int]:
        """Return the style's scale, the factor of its print detail, and the finest level."""
        geometry = self._plan_geometry(stylizer_input)
        ratio = stylizer_input.color.size[0] / geometry.size[0]
        if self.controls.is_draft and ratio <= MAX_SMALL_DRAFT_RATIO:
            return geometry.style_scale, round(2 * ratio), 1
        factor = min(MAX_PRINT_FACTOR, math.ceil(ratio)) if ratio >= MIN_DETAIL_RATIO else 1
        return geometry.style_scale, factor, 0

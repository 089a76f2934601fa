"""Stylize consecutive frames: encode the styles, analyze, render and composite."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..base.chunks import get_pixel_limit
from ..base.memory import MIN_WINDOW_PIXELS
from ..base.progress import InterruptCheck, Progress, scale_progress
from ..image.readers import has_any_pixel
from ..models.style_cache import StyleCache
from .batch import Frames
from .composite import Layer, composite_layer_, reset_result_, split_frame
from .protocol import Stylizer

ANALYSIS_PROGRESS_FRACTION = 0.4


@dataclass(frozen=True)
class FrameRenderer:
    """If `stylizer` is None, the results equal the content."""

    stylizer: Stylizer[Any, Any] | None
    cache: StyleCache
    device: torch.device
    check_interrupt: InterruptCheck

    def render_frames_(
        self, results: Tensor, frames: Frames, max_pixels: int, progress: Progress
    ) -> None:
        """Overwrite the [B,H,W,C] `results` completely, so that a failed attempt can be rerun."""
        # One transfer of whole frames is faster than one per window, which the CPU transposes.
        is_staged = results.device != self.device and (
            math.prod(results.shape[:3]) <= get_pixel_limit(0)
        )
        target = torch.empty_like(results, device=self.device) if is_staged else results
        max_pixels = max(max_pixels // len(results), min(max_pixels, MIN_WINDOW_PIXELS))
        self._composite_layers_(target.permute(0, 3, 1, 2), frames, max_pixels, progress)
        if is_staged:
            results.copy_(target)

    def _composite_layers_(
        self, result: Tensor, frames: Frames, max_pixels: int, progress: Progress
    ) -> None:
        stylizer = self.stylizer
        layers = split_frame(frames) if stylizer else []
        reset_result_(result, frames, len(layers), max_pixels)
        for index, layer in enumerate(layers):
            windows = frames.color.crop_box(layer.box).iterate_windows(max_pixels)
            weight = layer.stylizer_input.weight
            if stylizer and (weight is None or has_any_pixel(weight, Tensor.bool)):
                start, split, stop = (
                    (index + x) / len(layers) for x in (0, ANALYSIS_PROGRESS_FRACTION, 1)
                )
                analysis = stylizer.analyze_content(
                    layer.stylizer_input,
                    self._get_features(stylizer, layer, len(layers)),
                    scale_progress(progress, start, split),
                )
                windows = stylizer.render_windows(
                    analysis, max_pixels, scale_progress(progress, split, stop)
                )
                del analysis  # Otherwise it stays allocated during the next layer.
            composite_layer_(result, frames, layer, windows, len(layers))

    def _get_features(self, stylizer: Stylizer[Any, Any], layer: Layer, layer_count: int) -> Any:
        style, stylizer_input = layer.style, layer.stylizer_input
        key = stylizer.get_cache_key(stylizer_input), style.get_fingerprint(self.check_interrupt)
        if (features := self.cache.get_features(key)) is None:
            features = stylizer.encode_style(style.pixels, stylizer_input, self.check_interrupt)
            self.cache.store_features(key, features, layer_count)
        return features

"""The `fine` quality's implementation of the pipeline's `Stylizer` protocol."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import partial

from torch import Tensor

from ..base.progress import InterruptCheck, Progress, scale_progress
from ..image.repeat import Repeat
from ..image.stylizer_input import StylizerInput
from ..image.windows import ImageWindow, Size, Window
from ..lite.analysis import Analysis
from ..lite.render import decode_image, render_drawing
from ..lite.stylizer import PainterlyStylizer
from .refine import RefinementStyle, encode_refinement_style, refine_image
from .vgg import Vgg

REFINEMENT_PROGRESS_FRACTION = 0.95


@dataclass(frozen=True)
class RefiningStylizer:
    stylizer: PainterlyStylizer
    vgg: Vgg  # From `copy_for_autograd`.

    def get_batch_limit(self, size: Size, repeat: Repeat) -> int:
        return 1

    def get_cache_key(self, stylizer_input: StylizerInput) -> Hashable:
        return "fine", self.stylizer.get_cache_key(stylizer_input)

    def encode_style(
        self, style: Tensor, stylizer_input: StylizerInput, check_interrupt: InterruptCheck
    ) -> RefinementStyle:
        features = self.stylizer.encode_style(style, stylizer_input, check_interrupt)
        return encode_refinement_style(self.vgg, features, check_interrupt)

    def analyze_content(
        self, stylizer_input: StylizerInput, style_features: RefinementStyle, progress: Progress
    ) -> tuple[Analysis, RefinementStyle]:
        analysis = self.stylizer.analyze_content(
            stylizer_input, style_features.network_style, scale_progress(progress, 0, 0.05)
        )
        return analysis, style_features

    def render_windows(
        self, analysis: tuple[Analysis, RefinementStyle], max_pixels: int, progress: Progress
    ) -> Iterator[ImageWindow]:
        network_analysis, style = analysis
        split = REFINEMENT_PROGRESS_FRACTION
        initial = decode_image(
            self.stylizer.network.decoder, network_analysis, partial(progress, 0)
        )
        state = refine_image(
            initial,
            network_analysis,
            style,
            self.vgg,
            max_pixels,
            scale_progress(progress, 0, split),
        )
        del initial

        def draw_window(cells: Window) -> list[Tensor]:
            sources = *state, network_analysis.conditions
            return [network_analysis.grid.read_window(x, cells) for x in sources]

        report = scale_progress(progress, split, 1)
        for window in render_drawing(draw_window, network_analysis, max_pixels, report):
            window.pixels.clamp_(0, 1)
            yield window

"""`keep_color` and `keep_brightness`, as a wrapper around any `Stylizer`."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from torch import Tensor

from ..base.progress import InterruptCheck, Progress
from ..color.spaces import compute_luma
from ..image.lazy_image import LazyImage
from ..image.repeat import Repeat
from ..image.stylizer_input import StylizerInput
from ..image.windows import ImageWindow, Size
from ..models.style_cache import StyleFeatures
from .protocol import Stylizer


@dataclass(frozen=True)
class PreservingStylizer[Features: StyleFeatures, Analysis]:
    """Reverts a fraction of the chroma change and of the luma change that `stylizer` makes."""

    stylizer: Stylizer[Features, Analysis]
    keep_color: float
    keep_brightness: float

    def get_batch_limit(self, size: Size, repeat: Repeat) -> int:
        return self.stylizer.get_batch_limit(size, repeat)

    def get_cache_key(self, stylizer_input: StylizerInput) -> Hashable:
        return self.stylizer.get_cache_key(stylizer_input)

    def encode_style(
        self, style: Tensor, stylizer_input: StylizerInput, check_interrupt: InterruptCheck
    ) -> Features:
        return self.stylizer.encode_style(style, stylizer_input, check_interrupt)

    def analyze_content(
        self, stylizer_input: StylizerInput, style_features: Features, progress: Progress
    ) -> tuple[LazyImage, Analysis]:
        analysis = self.stylizer.analyze_content(stylizer_input, style_features, progress)
        return stylizer_input.color, analysis

    def render_windows(
        self, analysis: tuple[LazyImage, Analysis], max_pixels: int, progress: Progress
    ) -> Iterator[ImageWindow]:
        content, inner_analysis = analysis
        windows = self.stylizer.render_windows(inner_analysis, max_pixels, progress)
        for rows, columns, pixels in windows:
            change = pixels - content.read(rows, columns)
            luma_change = compute_luma(change)
            reverted = self.keep_color * (change - luma_change) + self.keep_brightness * luma_change
            yield ImageWindow(rows, columns, (pixels - reverted).clamp_(0, 1))

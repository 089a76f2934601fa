"""The interface between the pipeline and a stylizer."""

from collections.abc import Hashable, Iterator
from typing import Protocol

from torch import Tensor

from ..base.progress import InterruptCheck, Progress
from ..image.repeat import Repeat
from ..image.stylizer_input import StylizerInput
from ..image.windows import ImageWindow, Size
from ..models.style_cache import StyleFeatures


class Stylizer[Features: StyleFeatures, Analysis](Protocol):
    """A network and one call's settings. It never handles regions, video or caches."""

    def get_batch_limit(self, size: Size, repeat: Repeat) -> int:
        """Return how many frames of `size` one `StylizerInput` can hold."""

    def get_cache_key(self, stylizer_input: StylizerInput) -> Hashable:
        """Return everything but the style's pixels that `encode_style` depends on."""

    def encode_style(
        self, style: Tensor, stylizer_input: StylizerInput, check_interrupt: InterruptCheck
    ) -> Features:
        """Compute the features of one `style`: [1,H,W,C], or [N,H,W,C] pooled references."""

    def analyze_content(
        self, stylizer_input: StylizerInput, style_features: Features, progress: Progress
    ) -> Analysis:
        """Do all global work, at a bounded size."""

    def render_windows(
        self, analysis: Analysis, max_pixels: int, progress: Progress
    ) -> Iterator[ImageWindow]:
        """Yield full-size RGB windows in 0..1 that cover the input exactly once.

        `max_pixels` bounds the area that is processed at a time.
        """

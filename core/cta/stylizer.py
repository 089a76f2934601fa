"""CTA's implementation of the pipeline's `Stylizer` protocol."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from ..base.progress import InterruptCheck, Progress
from ..image.lazy_image import LazyImage
from ..image.readers import read_style
from ..image.repeat import Repeat
from ..image.stylizer_input import StylizerInput
from ..image.windows import ImageWindow, Size
from .grade import Grade
from .thumbnail import Thumbnail, make_thumbnail


class GradePredictor[Features](Protocol):
    """A CTA network of any weights format."""

    thumbnail_side: int
    batch_limit: int  # The number of content thumbnails that it can grade at once.

    def encode_style(self, thumbnail: Thumbnail) -> Features:
        """Encode a batch of references as one style."""

    def predict_grade(
        self, thumbnail: Thumbnail, style: Features, threshold: float | None, repeat: Repeat
    ) -> Grade:
        """Grade the content `thumbnail`. A `threshold` of None selects one for the pair."""


@dataclass(frozen=True, kw_only=True)
class PhotoStylizer[Features]:
    network: GradePredictor[Features]
    device: torch.device
    strength: float
    keep_brightness: float
    threshold: float | None

    def get_batch_limit(self, size: Size, repeat: Repeat) -> int:
        return self.network.batch_limit

    def get_cache_key(self, stylizer_input: StylizerInput) -> Hashable:
        return self.device

    def encode_style(
        self, style: Tensor, stylizer_input: StylizerInput, check_interrupt: InterruptCheck
    ) -> Features:
        thumbnails = [
            make_thumbnail(
                *read_style(reference, self.device, check_interrupt), self.network.thumbnail_side
            )
            for reference in style.split(1)
        ]
        return self.network.encode_style(Thumbnail(*map(torch.cat, zip(*thumbnails, strict=True))))

    def analyze_content(
        self, stylizer_input: StylizerInput, style_features: Features, progress: Progress
    ) -> tuple[LazyImage, Grade]:
        color = stylizer_input.color
        # A box is encoded at the whole frame's scale, so all regions cost about one frame.
        scale = math.sqrt(math.prod(color.size) / math.prod(stylizer_input.frame_size))
        side = scale * self.network.thumbnail_side
        thumbnail = make_thumbnail(color, stylizer_input.weight, side)
        grade = self.network.predict_grade(thumbnail, style_features, self.threshold, color.repeat)
        return color, grade.scale_changes(self.strength, self.keep_brightness)

    def render_windows(
        self, analysis: tuple[LazyImage, Grade], max_pixels: int, progress: Progress
    ) -> Iterator[ImageWindow]:
        color, grade = analysis
        height, width = color.size
        for rows, columns, pixels in grade.iterate_windows(color, max_pixels):
            progress((rows.start + len(rows) * columns.stop / width) / height)
            yield ImageWindow(rows, columns, pixels)

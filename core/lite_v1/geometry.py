"""Coordinates in the working image, padded to whole cells of the patch grid."""

import math
from dataclasses import dataclass

from torch import Tensor

from ..image.lazy_image import LazyImage
from ..image.repeat import Repeat, read_pattern_window
from ..image.windows import Size, Window, crop_window
from .atlas import LEVELS
from .canvas import FINE_CELL

COARSE_CELL = LEVELS[0].cell
PLAIN_MARGIN = 8  # Keeps the decoder's zero padding away from the image.
DECODER_RADIUS = 32  # Its effective receptive field, by which windows and tiles overlap.


@dataclass(frozen=True)
class PaddedGrid:
    size: Size  # Without the margin.
    repeat: Repeat

    @property
    def margin(self) -> int:
        return DECODER_RADIUS if self.repeat.wraps else PLAIN_MARGIN

    @property
    def extent(self) -> Window:
        rows, columns = (
            range(math.ceil((side + 2 * self.margin) / COARSE_CELL) * COARSE_CELL)
            for side in self.size
        )
        return rows, columns

    @property
    def cell_counts(self) -> Size:
        return math.ceil(self.size[0] / FINE_CELL), math.ceil(self.size[1] / FINE_CELL)

    def read(self, source: LazyImage, window: Window, stride: int = 1, extra: int = 0) -> Tensor:
        """Read a padded `window` from an unpadded map with one value every `stride` pixels."""
        rows, columns = (
            range((span.start - self.margin) // stride, (span.stop - self.margin) // stride + extra)
            for span in window
        )
        return source.read_periodic(rows, columns)

    def wrap_margin(self, values: Tensor, stride: int) -> Tensor:
        """Replace the margin of a padded map with the values from across the seams."""
        if not self.repeat.wraps:
            return values
        inner, outer = [], []
        wraps = self.repeat.wraps_y, self.repeat.wraps_x
        for length, side, is_wrapped in zip(values.shape[-2:], self.size, wraps, strict=True):
            margin = COARSE_CELL // stride * is_wrapped
            inner.append(range(margin, margin + side // stride if is_wrapped else length))
            outer.append(range(-margin, length - margin))
        tile = crop_window(values.reshape(1, -1, *values.shape[-2:]), *inner)
        return read_pattern_window(tile, self.repeat, *outer).reshape(values.shape)

    def expand_window(self, window: Window, radius: int) -> Window:
        """Add `radius` pixels on each side, up to the end of the margin."""
        rows, columns = (
            range(max(0, x.start - radius), min(n * FINE_CELL + 2 * self.margin, x.stop + radius))
            for x, n in zip(window, self.cell_counts, strict=True)
        )
        return rows, columns

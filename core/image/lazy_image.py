"""Images that are computed one window at a time, which bounds their memory use."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from torch import Tensor

from ..base.chunks import get_pixel_limit
from .repeat import NO_REPEAT, Repeat, WindowReader, assemble_window
from .windows import ImageWindow, Size, Window, crop_window, split_into_bands

# Up to this size, caching an image is cheaper than recomputing it.
MAX_CACHED_PIXELS = 4_600_000


@dataclass(frozen=True)
class LazyImage:
    """A [B,C,H,W] tile, extended by `repeat`. Returned tensors may be views: never modify them."""

    size: Size
    repeat: Repeat
    read: WindowReader  # Accepts only windows inside the tile. See `read_periodic`.

    @classmethod
    def from_tensor(cls, tile: Tensor, repeat: Repeat = NO_REPEAT) -> "LazyImage":
        return cls((tile.shape[2], tile.shape[3]), repeat, partial(crop_window, tile))

    @property
    def extent(self) -> Window:
        return range(self.size[0]), range(self.size[1])

    def read_periodic(self, rows: range, columns: range) -> Tensor:
        return assemble_window(self.read, self.size, self.repeat, rows, columns)

    def materialize(self) -> Tensor:
        return self.read(*self.extent)

    def iterate_windows(self, max_pixels: int) -> Iterator[ImageWindow]:
        columns = self.extent[1]
        for rows in split_into_bands(self.extent, max_pixels):
            yield ImageWindow(rows, columns, self.read(rows, columns))

    def map_pixels(self, function: Callable[..., Tensor], *others: "LazyImage") -> "LazyImage":
        """Apply the pointwise `function` to this image and to `others` of the same size."""

        def read_window(rows: range, columns: range) -> Tensor:
            return function(*(source.read(rows, columns) for source in (self, *others)))

        return LazyImage(self.size, self.repeat, read_window)

    def crop_box(self, box: Window) -> "LazyImage":
        """Return `box` as a separate image, which repeats only if it is the entire tile."""
        if box == self.extent:
            return self

        def read_window(rows: range, columns: range) -> Tensor:
            return self.read(box[0][rows.start : rows.stop], box[1][columns.start : columns.stop])

        return LazyImage((len(box[0]), len(box[1])), NO_REPEAT, read_window)

    def select_channel(self, index: int) -> "LazyImage":
        return self.map_pixels(lambda x: x[:, index, None])

    def cache_if_small(self) -> "LazyImage":
        is_small = math.prod(self.size) <= get_pixel_limit(MAX_CACHED_PIXELS)
        return LazyImage.from_tensor(self.materialize(), self.repeat) if is_small else self

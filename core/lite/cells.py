"""Apply a local function to maps of different resolutions, in windows of one grid of cells.

A window's margin comes from across the seams of a repeat, which keeps the result seamless.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..image.lazy_image import MAX_CACHED_PIXELS, LazyImage
from ..image.repeat import Repeat
from ..image.windows import Size, Window, crop_window, offset_window, split_into_windows

# Fixed, so that free memory never changes which patches are selected.
BLOCK_SIDE_CELLS = 64

type LocalFunction = Callable[..., Sequence[Tensor]]


def scale_window(window: Window, factor: int) -> Window:
    rows, columns = (range(x.start * factor, x.stop * factor) for x in window)
    return rows, columns


@dataclass(frozen=True)
class CellGrid:
    size: Size
    repeat: Repeat

    @property
    def extent(self) -> Window:
        return range(self.size[0]), range(self.size[1])

    def expand_window(self, window: Window, margin: int) -> Window:
        """Add `margin` cells on each side, except beyond a border that does not wrap."""
        axes = zip(window, self.size, (self.repeat.wraps_y, self.repeat.wraps_x), strict=True)
        rows, columns = (
            range(x.start - margin, x.stop + margin)
            if wraps
            else range(max(0, x.start - margin), min(length, x.stop + margin))
            for x, length, wraps in axes
        )
        return rows, columns

    def read_window(self, source: LazyImage, window: Window) -> Tensor:
        return source.read_periodic(*scale_window(window, source.size[0] // self.size[0]))

    def map_window(
        self, function: LocalFunction, sources: Sequence[LazyImage], window: Window, margin: int
    ) -> list[Tensor]:
        outer = self.expand_window(window, margin)
        inner = offset_window(window, outer)
        outputs = function(*(self.read_window(source, outer) for source in sources))
        return [crop_window(x, *scale_window(inner, x.shape[2] // len(outer[0]))) for x in outputs]

    def map_lazily(
        self, function: Callable[..., Tensor], sources: Sequence[LazyImage], margin: int
    ) -> LazyImage:
        """Return the output at the first source's resolution, for windows of whole cells."""
        factor = sources[0].size[0] // self.size[0]

        def read_cells(rows: range, columns: range) -> Tensor:
            y, x = (range(x.start // factor, x.stop // factor) for x in (rows, columns))
            return self.map_window(lambda *maps: [function(*maps)], sources, (y, x), margin)[0]

        image = LazyImage(sources[0].size, self.repeat, read_cells)
        return image.cache_if_small() if max(self.size) <= BLOCK_SIDE_CELLS else image

    def map_blocks(
        self,
        function: LocalFunction,
        sources: Sequence[LazyImage],
        margin: int,
        check_interrupt: Callable[[], None],
    ) -> list[LazyImage]:
        """Return the whole outputs of `function`. Large ones are stored in float16."""
        blocks = split_into_windows(self.extent, BLOCK_SIDE_CELLS)
        results: list[Tensor] = []
        for block in blocks:
            check_interrupt()
            outputs = self.map_window(function, sources, block, margin)
            if len(blocks) == 1:
                return [LazyImage.from_tensor(x, self.repeat) for x in outputs]
            factors = [x.shape[2] // len(block[0]) for x in outputs]
            results = results or list(map(self._allocate_map, outputs, factors))
            for result, output, factor in zip(results, outputs, factors, strict=True):
                crop_window(result, *scale_window(block, factor)).copy_(output)
        return [LazyImage.from_tensor(x, self.repeat).map_pixels(_promote_float16) for x in results]

    def _allocate_map(self, like: Tensor, factor: int) -> Tensor:
        size = self.size[0] * factor, self.size[1] * factor
        is_large = like.is_floating_point() and math.prod(size) > MAX_CACHED_PIXELS
        return like.new_empty(*like.shape[:2], *size, dtype=torch.half if is_large else None)


def _promote_float16(x: Tensor) -> Tensor:
    return x.float() if x.is_floating_point() else x

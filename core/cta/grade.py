"""A grade: the color transform that is fitted on a thumbnail and applied at any size."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.tensor_cache import cache_tensors, get_constant
from ..color.spaces import LUMA_WEIGHTS, compute_luma
from ..image.lazy_image import LazyImage
from ..image.repeat import NO_REPEAT, Repeat, pad_tile
from ..image.windows import ImageWindow, Size, Window, split_into_windows, split_range

# A CPU is fastest on bands that fit its cache.
CPU_BAND_PIXELS = 1 << 16
# Interpolating one row's table costs as much as this many pixels, which matters in narrow images.
MIN_ROW_PIXELS = 160
# Brightened values within this distance of 1 roll off. A hard clip shows as a band in a sky.
MAX_KNEE_RADIUS = 0.04


@dataclass(frozen=True)
class Grade:
    """Additive changes to an image. `grid` is the result of `fit_grid`."""

    grid: Tensor
    repeat: Repeat = NO_REPEAT

    def scale_changes(self, strength: float, keep_brightness: float) -> Self:
        luma_change = (self.grid.movedim(1, -1) @ get_constant(LUMA_WEIGHTS, self.grid))[:, None]
        return replace(self, grid=strength * (self.grid - keep_brightness * luma_change))

    def create_band_function(self, size: Size) -> Callable[[Tensor, Window], Tensor]:
        """Return a function that grades one window of an image of `size`, without clamping."""
        return partial(_apply_grid, LookupTable(self.grid.flatten(1, 2), self.repeat, *size))

    def iterate_windows(self, image: LazyImage, max_pixels: int) -> Iterator[ImageWindow]:
        grade_band = self.create_band_function(image.size)
        band_pixels = CPU_BAND_PIXELS if self.grid.is_cpu else max_pixels
        for rows, columns in split_into_windows(image.extent, math.isqrt(max_pixels)):
            source = image.read(rows, columns)
            result = torch.empty_like(source)
            for band in split_range(
                range(len(rows)), max(1, band_pixels // max(len(columns), MIN_ROW_PIXELS))
            ):
                band_rows = slice(band.start, band.stop)
                original = source[:, :, band_rows]
                graded = grade_band(original, (rows[band_rows], columns))
                result[:, :, band_rows] = _clamp_with_knee_(graded, original)
            yield ImageWindow(rows, columns, result)


class LookupTable:
    """[B,C,levels,rows,columns] values that span an image, sampled with linear interpolation."""

    def __init__(self, values: Tensor, repeat: Repeat, height: int, width: int) -> None:
        rows, columns = values.shape[3:]
        padded = pad_tile(values.flatten(1, 2), repeat, 1).unflatten(1, values.shape[1:3])
        self.row_tables = padded.movedim(3, 1).contiguous()
        self.row_indices, self.row_fractions, self.x_coordinates = _compute_sample_coordinates(
            rows, columns, height, width, values.device
        )

    def sample_window(self, window: Window, levels: Tensor) -> Tensor:
        """Sample one 2-D table per image row, because 2-D sampling is far faster than 3-D."""
        rows, columns = (slice(span.start, span.stop) for span in window)
        coordinates = torch.stack([self.x_coordinates[columns].expand_as(levels), levels], 4)
        indices = self.row_indices[rows]
        tables = self.row_tables[:, indices].lerp(
            self.row_tables[:, indices + 1], self.row_fractions[rows]
        )
        samples = F.grid_sample(
            tables.flatten(0, 1), coordinates.flatten(0, 2)[:, None], "bilinear", "zeros", True
        )
        return samples[:, :, 0].unflatten(0, tables.shape[:2]).transpose(1, 2)


@cache_tensors(8)
def _compute_sample_coordinates(
    rows: int, columns: int, height: int, width: int, device: torch.device
) -> tuple[Tensor, ...]:
    """Return padded-table row indices and fractions per image row, and normalized x per column."""
    y, x = (
        ((torch.arange(pixels, dtype=torch.float64) + 0.5) * (cells / pixels) + 0.5)
        for pixels, cells in ((height, rows), (width, columns))
    )
    row_fractions, x = y.frac().float()[:, None, None, None], x * (2 / (columns + 1)) - 1
    return tuple(values.to(device) for values in (y.long(), row_fractions, x.float()))


def _apply_grid(grid: LookupTable, band: Tensor, window: Window) -> Tensor:
    matrices = grid.sample_window(window, compute_luma(band).mul_(2).sub_(1)).unflatten(1, (3, 4))
    graded = band + matrices[:, :, 3]
    for channel in range(3):
        graded.addcmul_(matrices[:, :, channel], band[:, channel, None])
    return graded


def _clamp_with_knee_(graded: Tensor, original: Tensor) -> Tensor:
    """Clamp `graded` to 0..1, with a quadratic knee at 1.

    The knee's radius is at most the increase over `original`, so an unchanged white stays white.
    """
    # On another device, this check would force a synchronization.
    if graded.is_cpu and graded.amax() <= 1 - MAX_KNEE_RADIUS:
        return graded.clamp_min_(0)
    radius = (graded - original).clamp_(1e-9, MAX_KNEE_RADIUS)
    depth = (graded - 1).abs_().sub_(radius).clamp_max_(0)
    return graded.clamp_(0, 1).addcdiv_(depth.square_(), radius, value=-0.25)

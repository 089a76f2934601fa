"""Separable antialiased resampling that computes any window alone and keeps repeats seamless."""

import math
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.chunks import get_pixel_limit, join_chunks
from ..base.tensor_cache import cache_tensors
from .arrays import downsample_area
from .lazy_image import LazyImage
from .repeat import NO_REPEAT, Repeat, WindowReader, compute_source_indices
from .windows import Size, split_into_bands, split_range

# Each kernel's value is its radius. The cubic is Catmull-Rom, which can overshoot.
CUBIC, TRIANGLE = 2, 1
# Source rows or columns per block: balances multiplications by zero against call overhead.
LINES_PER_MATMUL = 64
BLOCKS_PER_ACCELERATOR_MATMUL = 16
STRAIGHT_REPEAT = Repeat()
PIXELS_PER_READ = 2**20


@dataclass(frozen=True, eq=False)
class _WeightBlock:
    """One dense block of the banded resampling matrix: `weights @ lines[sources]`."""

    sources: slice
    weights: Tensor


def resize_image(
    image: Tensor, size: Size, repeat: Repeat = NO_REPEAT, kernel: int = CUBIC
) -> Tensor:
    return resample_lazily(LazyImage.from_tensor(image, repeat), size, kernel).materialize()


def resize_nearest(image: Tensor, size: Size) -> Tensor:
    """Copy the source pixel under each target pixel's center, which adds no colors."""
    return F.interpolate(image, size, mode="nearest-exact")


def downsample_batch(images: Tensor, size: Size) -> Tensor:
    """Apply `downsample_area` to each of the [B,C,H,W] `images`."""
    return torch.cat([downsample_area(image, size) for image in images.split(1)])


def crop_center_square(image: Tensor, side: int) -> Tensor:
    short_side = min(image.shape[2:])
    top, left = ((length - short_side) // 2 for length in image.shape[2:])
    return resize_image(image[..., top : top + short_side, left : left + short_side], (side, side))


def resample_lazily(source: LazyImage, size: Size, kernel: int = CUBIC) -> LazyImage:
    read = partial(
        resample_window,
        source.read_periodic,
        source.size,
        size,
        kernel=kernel,
        repeat=source.repeat,
    )
    return LazyImage(size, source.repeat, read)


def resample_window(
    read: WindowReader,
    source_size: Size,
    target_size: Size,
    rows: range,
    columns: range,
    kernel: int = CUBIC,
    repeat: Repeat = STRAIGHT_REPEAT,
) -> Tensor:
    """Return a window of the image at `target_size`.

    Along an axis on which `repeat` wraps, `read` must accept out-of-bounds windows.
    """
    if source_size == target_size:
        return read(rows, columns)
    source_columns, x_blocks = _compute_weight_blocks(
        columns, source_size[1], target_size[1], kernel, repeat.wraps_x
    )
    max_pixels = get_pixel_limit(PIXELS_PER_READ)

    def resample_rows(target_rows: range) -> Tensor:
        source_rows, y_blocks = _compute_weight_blocks(
            target_rows, source_size[0], target_size[0], kernel, repeat.wraps_y
        )
        bands = (
            _apply_blocks(x_blocks, read(band, source_columns), 3)
            for band in split_into_bands((source_rows, source_columns), max_pixels)
        )
        return _apply_blocks(y_blocks, join_chunks(bands, 2, len(source_rows)), 2)

    # Bound the intermediate tensor at any downsampling ratio.
    max_rows = max(1, 4 * max_pixels * target_size[0] // (source_size[0] * len(columns)))
    return join_chunks(map(resample_rows, split_range(rows, max_rows)), 2, len(rows))


def _apply_blocks(blocks: tuple[_WeightBlock, ...], image: Tensor, dim: int) -> Tensor:
    chunks = (
        x.weights @ image[:, :, x.sources] if dim == 2 else image[..., x.sources] @ x.weights.T
        for x in _get_device_blocks(blocks, image.device, image.dtype)
    )
    return join_chunks(chunks, dim, sum(len(block.weights) for block in blocks))


@cache_tensors(128)
def _get_device_blocks(
    blocks: tuple[_WeightBlock, ...], device: torch.device, dtype: torch.dtype
) -> list[_WeightBlock]:
    """On an accelerator, a kernel launch costs more than many multiplications by zero."""
    group_size = 1 if device.type == "cpu" else BLOCKS_PER_ACCELERATOR_MATMUL
    merged = []
    for index in range(0, len(blocks), group_size):
        group = blocks[index : index + group_size]
        start, stop = min(x.sources.start for x in group), max(x.sources.stop for x in group)
        rows = [F.pad(x.weights, (x.sources.start - start, stop - x.sources.stop)) for x in group]
        merged.append(_WeightBlock(slice(start, stop), torch.cat(rows).to(device, dtype)))
    return merged


@cache_tensors(128)
def _compute_weight_blocks(
    lines: range, source_length: int, target_length: int, kernel: int, wraps: bool
) -> tuple[range, tuple[_WeightBlock, ...]]:
    """Return the source range and the weight blocks for the target rows or columns `lines`."""
    ratio = source_length / target_length
    kernel_scale = max(1, ratio)
    block_length = min(len(lines), max(1, round(LINES_PER_MATMUL / kernel_scale)))
    centers = (torch.arange(lines.start, lines.stop, dtype=torch.float64) + 0.5) * ratio - 0.5
    tap_starts = (centers - kernel * kernel_scale).floor().long() + 1
    tap_stops = (centers + kernel * kernel_scale).ceil().long()
    block_starts = tap_starts[::block_length].repeat_interleave(block_length)[: len(lines)]
    taps = torch.arange(math.ceil(block_length * ratio + 2 * kernel * kernel_scale) + 1)
    x = (taps + (block_starts - centers).float()[:, None]).abs_().div_(kernel_scale)
    weights = (1 - x).relu_()
    if kernel == CUBIC:
        outer_lobe = -0.5 * (x - 1) * (2 - x).relu() ** 2
        weights = torch.where(x < 1, (1.5 * x - 2.5) * x * x + 1, outer_lobe)
    weights /= weights.sum(1, keepdim=True)
    start_list, stop_list = tap_starts.tolist(), tap_stops.tolist()
    blocks = []
    for top in range(0, len(lines), block_length):
        start, stop = start_list[top], stop_list[min(top + block_length, len(lines)) - 1]
        block = _WeightBlock(slice(start, stop), weights[top : top + block_length, : stop - start])
        is_inside = start >= 0 and stop <= source_length
        blocks.append(block if wraps or is_inside else _reflect_taps(block, source_length))
    first, last = min(x.sources.start for x in blocks), max(x.sources.stop for x in blocks)
    return range(first, last), tuple(
        _WeightBlock(slice(x.sources.start - first, x.sources.stop - first), x.weights)
        for x in blocks
    )


def _reflect_taps(block: _WeightBlock, length: int) -> _WeightBlock:
    """Move each weight beyond a border to its mirror image, which saves padding the source."""
    taps = range(block.sources.start, block.sources.stop)
    sources = compute_source_indices(taps, length, wraps=False)
    start, stop = int(sources.min()), int(sources.max()) + 1
    weights = torch.zeros(len(block.weights), stop - start)
    return _WeightBlock(slice(start, stop), weights.index_add_(1, sources - start, block.weights))

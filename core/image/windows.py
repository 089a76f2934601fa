"""Index ranges, and rectangular windows as pairs of row and column ranges."""

import math
from itertools import product
from typing import NamedTuple

from torch import Tensor

Size = tuple[int, int]
Window = tuple[range, range]  # Rows, then columns.


class ImageWindow(NamedTuple):
    """The pixels of a window, with its coordinates in the image."""

    rows: range
    columns: range
    pixels: Tensor


def split_range(indices: range, max_length: int, multiple: int = 1) -> list[range]:
    """Split into ranges of similar length, each but the last divisible by `multiple`."""
    step = math.ceil(len(indices) / math.ceil(len(indices) / max_length) / multiple) * multiple
    return [indices[start : start + step] for start in range(0, len(indices), step)]


def split_into_windows(window: Window, max_side: int, multiple: int = 1) -> list[Window]:
    return list(
        product(
            split_range(window[0], max_side, multiple), split_range(window[1], max_side, multiple)
        )
    )


def split_into_bands(window: Window, max_pixels: int) -> list[range]:
    """Split the rows of `window` into bands of at most `max_pixels` pixels, or of one row."""
    return split_range(window[0], max(1, max_pixels // len(window[1])))


def expand_range(indices: range, margin: int) -> range:
    return range(indices.start - margin, indices.stop + margin)


def offset_window(window: Window, outer: Window) -> Window:
    """Return `window` relative to the top-left corner of `outer`."""
    rows, columns = (
        range(indices.start - outer_indices.start, indices.stop - outer_indices.start)
        for indices, outer_indices in zip(window, outer, strict=True)
    )
    return rows, columns


def crop_window(image: Tensor, rows: range, columns: range) -> Tensor:
    return image[..., rows.start : rows.stop, columns.start : columns.stop]


def limit_size(size: Size, max_pixels: int) -> Size:
    """Reduce `size` to about `max_pixels` pixels if it is larger, preserving the aspect ratio."""
    scale = min(1.0, math.sqrt(max_pixels / math.prod(size)))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))

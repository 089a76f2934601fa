"""Input images and masks as `LazyImage`, validated once and converted one window at a time."""

from collections.abc import Callable, Iterator
from itertools import accumulate

import torch
from torch import Tensor

from ..base.chunks import get_pixel_limit
from ..base.errors import InputError
from ..base.progress import InterruptCheck
from .alpha import concatenate_premultiplied, extrapolate_colors
from .inputs import check_finite, copy_to_bchw
from .lazy_image import MAX_CACHED_PIXELS, LazyImage
from .repeat import NO_REPEAT, Repeat
from .resample import PIXELS_PER_READ, TRIANGLE, resample_lazily
from .windows import Size, limit_size

MAX_FILL_PIXELS = 256**2


def iterate_bands(images: Tensor, check_interrupt: InterruptCheck) -> Iterator[Tensor]:
    """Yield views of the rows of [B,H,W,C] `images`, and check for cancellation before each."""
    row_count = get_pixel_limit(MAX_CACHED_PIXELS) // (len(images) * images.shape[2])
    for band in images.split(max(1, row_count), 1):
        check_interrupt()
        yield band


def read_lazily(
    name: str,
    image: Tensor,
    device: torch.device,
    repeat: Repeat,
    check_interrupt: InterruptCheck,
) -> LazyImage:
    """Validate and wrap [B,H,W,C] `image`. `name` identifies it in error messages."""
    for band in iterate_bands(image, check_interrupt):
        check_finite(name, band)

    def read_window(rows: range, columns: range) -> Tensor:
        check_interrupt()
        return copy_to_bchw(image[:, rows.start : rows.stop, columns.start : columns.stop], device)

    return LazyImage((image.shape[1], image.shape[2]), repeat, read_window).cache_if_small()


def read_color_and_alpha(
    name: str,
    image: Tensor,
    device: torch.device,
    repeat: Repeat,
    check_interrupt: InterruptCheck,
) -> tuple[LazyImage, LazyImage | None]:
    colors = image[..., :3].expand(-1, -1, -1, 3)
    color = read_lazily(name, colors, device, repeat, check_interrupt)
    if image.shape[3] < 4:
        return color, None
    return color, read_lazily(name, image[..., 3:], device, repeat, check_interrupt)


def resize_mask(mask: LazyImage, size: Size) -> LazyImage:
    if mask.size == size:
        return mask
    # Undo the rounding error of resampling, so that a value of 1 stays exactly 1.
    return (
        resample_lazily(mask, size, TRIANGLE)
        .map_pixels(lambda x: x.masked_fill(x > 1 - 1e-5, 1))
        .cache_if_small()
    )


def has_any_pixel(source: LazyImage, predicate: Callable[[Tensor], Tensor]) -> bool:
    windows = source.iterate_windows(get_pixel_limit(PIXELS_PER_READ))
    return any(predicate(window.pixels).any() for window in windows)


def has_empty_frame(mask: LazyImage) -> bool:
    windows = mask.iterate_windows(get_pixel_limit(PIXELS_PER_READ))
    peaks = accumulate((window.pixels.amax((1, 2, 3)) for window in windows), torch.maximum)
    return not any(x.all() for x in peaks)


def premultiply_weight(color: LazyImage, weight: LazyImage) -> LazyImage:
    """Return four channels: `color * weight`, then `weight`."""
    return color.map_pixels(concatenate_premultiplied, weight)


def fill_unweighted(color: LazyImage, weight: LazyImage | None) -> LazyImage:
    """Extrapolate colors into the pixels where `weight` is 0, which prevents fringes.

    Unlike `fill_transparent`, this extrapolates at a reduced size, to bound memory.
    """
    if weight is None or not has_any_pixel(weight, lambda x: x == 0):
        return color
    downsampled = resample_lazily(
        premultiply_weight(color, weight), limit_size(color.size, MAX_FILL_PIXELS), TRIANGLE
    )
    fill = LazyImage.from_tensor(extrapolate_colors(downsampled.materialize()), color.repeat)
    fill = resample_lazily(fill, color.size, TRIANGLE)

    def read_window(rows: range, columns: range) -> Tensor:
        pixels, weights = color.read(rows, columns), weight.read(rows, columns)
        return pixels if weights.amin() else pixels.where(weights > 0, fill.read(rows, columns))

    return LazyImage(color.size, color.repeat, read_window).cache_if_small()


def read_style(
    style: Tensor, device: torch.device, check_interrupt: InterruptCheck
) -> tuple[LazyImage, LazyImage | None]:
    """Return the color with transparent pixels filled, and the alpha, or None if it is opaque."""
    color, alpha = read_color_and_alpha("style", style, device, NO_REPEAT, check_interrupt)
    if alpha is None or not has_any_pixel(alpha, lambda x: x < 1):
        return color, None
    if not has_any_pixel(alpha, lambda x: x > 0):
        raise InputError("style is wholly transparent. Use an image with visible pixels.")
    return fill_unweighted(color, alpha), alpha

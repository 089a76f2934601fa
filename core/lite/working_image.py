"""The content and its outline mask at the working size."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ..color.spaces import compute_luma
from ..image.lazy_image import MAX_CACHED_PIXELS, LazyImage
from ..image.readers import fill_unweighted
from ..image.resample import TRIANGLE, resample_lazily
from ..image.windows import Size

MIN_COVERAGE = 0.1  # A working pixel with less of the mask than this has no reliable color.


class WorkingImage(NamedTuple):
    color: LazyImage
    mean_square: LazyImage | None  # Of its luma, if the content has finer detail.


def resize_lazily(source: LazyImage, size: Size) -> LazyImage:
    if source.size == size:
        return source
    return resample_lazily(source, size).map_pixels(lambda x: x.clamp(0, 1)).cache_if_small()


def create_working_image(content: LazyImage, mask: LazyImage | None, size: Size) -> WorkingImage:
    """Pixels outside `mask` are filled in, so that they do not affect their neighbors."""
    if content.size[0] <= size[0] and content.size[1] <= size[1]:
        return WorkingImage(resize_lazily(fill_unweighted(content, mask), size), None)
    if mask and math.prod(size) <= MAX_CACHED_PIXELS:
        return _downscale_then_fill(content, mask, size)
    moments = resize_lazily(fill_unweighted(content, mask).map_pixels(_stack_moments), size)
    return WorkingImage(moments.map_pixels(lambda x: x[:, :3]), moments.select_channel(3))


def resize_outlines(mask: LazyImage, size: Size) -> LazyImage:
    """Resize `mask` so that a thin line of a large image neither fades nor widens."""
    if min(old / new for old, new in zip(mask.size, size, strict=True)) < 2:
        return resample_lazily(mask, size, TRIANGLE).cache_if_small()

    def amplify_lines(moments: Tensor) -> Tensor:
        mean, square = moments.split(1, 1)
        return (1.5 * mean).minimum(square / mean.clamp_min(1e-6))  # At most the line's value.

    moments = mask.map_pixels(lambda x: torch.cat([x, x * x], 1))
    return resample_lazily(moments, size, TRIANGLE).map_pixels(amplify_lines).cache_if_small()


def _stack_moments(color: Tensor, *extra_channels: Tensor) -> Tensor:
    return torch.cat([color, compute_luma(color).square_(), *extra_channels], 1)


def _downscale_then_fill(content: LazyImage, mask: LazyImage, size: Size) -> WorkingImage:
    """Filling a print at its own size would take as long as stylizing it."""

    def mask_moments(color: Tensor, weight: Tensor) -> Tensor:
        is_inside = weight.sign()
        return _stack_moments(color * is_inside, is_inside)

    sums, coverage = (
        resample_lazily(content.map_pixels(mask_moments, mask), size).materialize().split(4, 1)
    )
    is_known = coverage > MIN_COVERAGE * coverage.amax((2, 3), keepdim=True)
    means = (sums / coverage.clamp_min(1e-12)).clamp_(0, 1)
    color = fill_unweighted(
        *(LazyImage.from_tensor(x, content.repeat) for x in (means[:, :3], is_known.float()))
    )
    squares = means[:, 3:].where(is_known, compute_luma(color.materialize()).square_())
    return WorkingImage(color, LazyImage.from_tensor(squares, content.repeat))

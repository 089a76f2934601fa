"""Blend the stylized pixels of keyframes into a later frame, at full size."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ..image.lazy_image import LazyImage
from ..image.readers import resize_mask
from ..image.resample import TRIANGLE, resample_lazily
from ..image.windows import Window, crop_window, split_into_windows
from .motion import compute_coordinates, sample_image
from .shot import BlendSource

VIDEO_MODES = ("steady", "follow-motion", "off")
VIDEO_HELP = (
    "For a batch of frames. steady reuses the stylized pixels wherever nothing changes; "
    "follow-motion also moves them with the motion; off stylizes each image independently."
)
VIEW_PIXELS = 512 * 288
WINDOW_SIDE = 512
BICUBIC_MARGIN = 3


def blend_earlier_frames_(
    results: Tensor,
    index: int,
    sources: Sequence[BlendSource],
    read_luma: Callable[[int], LazyImage],
    mask: LazyImage | None,
) -> None:
    """Blend `sources` into frame `index` of [B,H,W,C] `results`, plus the change in luma."""
    content_luma, frames = read_luma(index), results.permute(0, 3, 1, 2)[:, :3]
    layers = []
    for source in sources:
        keyframe = LazyImage.from_tensor(frames[source.frame_index, None]).map_pixels(
            lambda color, luma: torch.cat([color, luma.to(color)], 1),
            read_luma(source.frame_index),
        )
        weight_map = LazyImage.from_tensor(source.weight, content_luma.repeat)
        layers.append((keyframe, source.shift, resize_mask(weight_map, content_luma.size)))
    for window in split_into_windows(content_luma.extent, WINDOW_SIDE):
        result = crop_window(frames[index, None], *window)
        luma = content_luma.read(*window).to(results)
        color_sum, weight_sum = torch.zeros_like(result), torch.zeros_like(luma)
        for keyframe, shift, weight_map in layers:
            if (weight := weight_map.read(*window).to(results)).any():
                pixels = _read_warped_window(keyframe, shift, window)
                color_sum.addcmul_(pixels[:, :3] + (luma - pixels[:, 3:]), weight)
                weight_sum += weight
        # Where the mask is 0, the result stays equal to the content.
        opacity = weight_sum if mask is None else weight_sum * (mask.read(*window).to(results) > 0)
        result.lerp_(color_sum / weight_sum.clamp_min(1e-12), opacity).clamp_(0, 1)


def _read_warped_window(image: LazyImage, view_shift: Tensor | None, window: Window) -> Tensor:
    """Read `window` of `image`, displaced by `view_shift`, which has the view's resolution."""
    if view_shift is None:
        return image.read(*window)
    scales = [full / view for full, view in zip(image.size, view_shift.shape[2:], strict=True)]
    shift = resample_lazily(LazyImage.from_tensor(view_shift), image.size, TRIANGLE).read(*window)
    coordinates = compute_coordinates(shift * shift.new_tensor(scales[::-1])[:, None, None])
    x_range, y_range = (
        range(math.floor(axis.amin()) - BICUBIC_MARGIN, math.ceil(axis.amax()) + BICUBIC_MARGIN)
        for axis in coordinates[0]
    )
    rows, columns = (
        range(span.start + offsets.start, span.start + offsets.stop)
        for span, offsets in zip(window, (y_range, x_range), strict=True)
    )
    source = image.read_periodic(rows, columns)
    coordinates -= coordinates.new_tensor([x_range.start, y_range.start])[:, None, None]
    return sample_image(source, coordinates.to(source), "bicubic")

"""Split a frame into one layer per style, and blend the stylized layers into the result."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from ..image.lazy_image import LazyImage
from ..image.readers import fill_unweighted, resize_mask
from ..image.stylizer_input import StylizerInput
from ..image.windows import ImageWindow, Window, crop_window
from ..models.fingerprint import StyleImage
from .batch import Frames
from .region_weights import compute_region_weights, find_bounding_boxes


@dataclass(frozen=True, kw_only=True)
class Layer:
    style: StyleImage
    stylizer_input: StylizerInput
    box: Window  # The area of the frame that `stylizer_input` covers.
    opacity: LazyImage | None  # Within `box`. None is 1 everywhere.


def split_frame(frame: Frames) -> list[Layer]:
    """Return a layer for each style that has any weight in `frame`."""
    color, styles = fill_unweighted(frame.color, frame.alpha), frame.styles
    if frame.regions:
        guide = fill_unweighted(color, frame.mask)
        weights = compute_region_weights(guide, frame.regions, frame.region_masks)
        boxes = find_bounding_boxes(weights)
        if len(boxes) > 1:
            opacities = {i: _multiply(weights.select_channel(i), frame.mask) for i in boxes}
            return [_create_layer(frame, color, styles[i], opacities[i], boxes[i]) for i in boxes]
        styles = [styles[index] for index in boxes]
    return [_create_layer(frame, color, styles[0], frame.mask, color.extent)]


def copy_image_(result: Tensor, image: LazyImage, max_pixels: int) -> None:
    for rows, columns, pixels in image.iterate_windows(max_pixels):
        crop_window(result, rows, columns).copy_(pixels)


def reset_result_(result: Tensor, frame: Frames, layer_count: int, max_pixels: int) -> None:
    """Prepare the [B,C,H,W] `result` for `composite_layer_`, and copy the frame's alpha to it."""
    if frame.alpha:
        copy_image_(result[:, 3:], frame.alpha, max_pixels)
    if layer_count == 0:
        copy_image_(result[:, :3], frame.color, max_pixels)
    elif layer_count > 1 and frame.mask:
        unmasked = frame.color.map_pixels(lambda color, mask: color * (1 - mask), frame.mask)
        copy_image_(result[:, :3], unmasked, max_pixels)
    elif layer_count > 1:
        result[:, :3].zero_()


def composite_layer_(
    result: Tensor, frame: Frames, layer: Layer, windows: Iterable[ImageWindow], layer_count: int
) -> None:
    """Blend the `windows` of `layer` into `result`: added if there are several layers."""
    for rows, columns, pixels in windows:
        target = crop_window(crop_window(result[:, :3], *layer.box), rows, columns)
        if layer.opacity is None:
            target.copy_(pixels)
        elif layer_count == 1:
            content = frame.color.read(rows, columns)
            target.copy_(content.lerp(pixels, layer.opacity.read(rows, columns)))
        else:
            target.add_((pixels * layer.opacity.read(rows, columns)).to(target)).clamp_max_(1)


def _create_layer(
    frame: Frames, color: LazyImage, style: StyleImage, opacity: LazyImage | None, box: Window
) -> Layer:
    opacity, pattern_mask = opacity and opacity.crop_box(box), frame.pattern_mask
    if pattern_mask and box != color.extent:
        pattern_mask = resize_mask(pattern_mask, color.size).crop_box(box)
    stylizer_input = StylizerInput(
        color=color.crop_box(box),
        weight=_multiply(opacity, frame.alpha and frame.alpha.crop_box(box)),
        is_masked=opacity is not None,
        pattern_mask=pattern_mask,
        frame_size=color.size,
    )
    return Layer(style=style, stylizer_input=stylizer_input, box=box, opacity=opacity)


def _multiply(first: LazyImage | None, second: LazyImage | None) -> LazyImage | None:
    if first and second:
        return first.map_pixels(torch.mul, second).cache_if_small()
    return first or second

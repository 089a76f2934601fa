"""Restore Colors: undo the color drift of an upscaler, a VAE or a sampler."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..base.errors import InputError
from ..base.memory import check_pixel_count
from ..base.progress import Progress, create_interrupt_check, ignore_progress, scale_progress
from ..base.settings import Setting, check_settings
from ..color.lut import Lut
from ..image.alpha import premultiply_alpha, unpremultiply_alpha_
from ..image.arrays import allocate_image, downsample_area
from ..image.inputs import (
    check_images,
    convert_to_channels_last,
    get_batch_size,
    get_frame,
    validate_masks,
)
from ..image.lazy_image import LazyImage
from ..image.readers import read_lazily, resize_mask
from ..image.repeat import Repeat, get_repeat
from ..image.resample import PIXELS_PER_READ, TRIANGLE, resample_lazily
from ..image.windows import Size, limit_size
from .drift import estimate_local_offsets, fit_global_drift, fit_patch_drift, is_aligned, map_colors
from .look import expand_gray

RESTORE_SETTINGS = {
    "strength": Setting(1.0, 0.0, 1.0, "0 returns the image, and 1 removes all of the drift.")
}
RESTORE_HELP = {
    "image": "The image whose colors drifted, after upscaling, refining or inpainting.",
    "source": "The image before that step, at any size, with the same crop.",
    "mask": "1 (white) marks new content, such as the inpainting mask. The drift is then "
    "measured around it, so that it keeps its own colors.",
}
MISALIGNED_NOTICE = (
    "image and source show different content or crops, so the colors may be wrong. "
    "For unrelated images, use CTA Stylize."
)
MAX_WORKING_PIXELS = 640**2
MAX_MAPPED_PIXELS = 1024**2
CPU = torch.device("cpu")


def restore_colors(
    image: Tensor,
    source: Tensor,
    *,
    strength: float = RESTORE_SETTINGS["strength"].default,
    mask: Tensor | None = None,
    repeat: str = "none",
    progress: Progress = ignore_progress,
    notify: Callable[[str], None] | None = None,
) -> Tensor:
    """Give [B,H,W,C] `image` the colors of the aligned `source`, and keep its own detail.

    The result is float32 RGB in 0..1, with the image's size and alpha. `notify` receives a
    message if the two images do not look aligned.
    """
    check_images("image", image)
    check_images("source", source)
    check_settings(RESTORE_SETTINGS, strength=strength)
    layout, mask = get_repeat(repeat), validate_masks("mask", mask)
    batch_size = get_batch_size(image=image, source=source, mask=mask)
    check_pixel_count("image", batch_size, *image.shape[1:3])
    image, source = expand_gray(image), expand_gray(source)
    image = image.expand(batch_size, -1, -1, -1)
    if not strength:
        return allocate_image(*image.shape).copy_(image.detach()).to(image.device)
    result = convert_to_channels_last("image", image)
    report_progress, check_interrupt = create_interrupt_check(progress)

    def read_frame(name: str, batch: Tensor, index: int) -> LazyImage:
        return read_lazily(name, get_frame(batch, index), CPU, layout, check_interrupt)

    for index, target in enumerate(result.split(1)):
        original = None if strength == 1 else read_frame("image", image, index)
        frame_mask = None if mask is None else read_frame("mask", mask[..., None], index)
        restored = _restore_frame_(target, read_frame("source", source, index), frame_mask, notify)
        frame_progress = scale_progress(
            report_progress, index / batch_size, (index + 1) / batch_size
        )
        for rows, columns, pixels in restored.iterate_windows(PIXELS_PER_READ):
            if original:
                pixels = original.read(rows, columns).lerp(pixels, strength)
            target[:, :, rows.start : rows.stop] = pixels
            frame_progress(rows.stop / restored.size[0])
    return result.movedim(1, 3).to(image.device)


def _restore_frame_(
    pixels: Tensor,
    source: LazyImage,
    mask: LazyImage | None,
    notify: Callable[[str], None] | None,
) -> LazyImage:
    """Overwrite [1,C,H,W] `pixels` with an intermediate, which the result reads pointwise."""
    image = LazyImage.from_tensor(pixels, source.repeat)
    size = limit_size(
        (min(image.size[0], source.size[0]), min(image.size[1], source.size[1])), MAX_WORKING_PIXELS
    )
    small_source, source_alpha = _downsample(source, size)
    medium = _downsample_to_medium(pixels, image.repeat)
    small_image, image_alpha = _downsample(medium, size)
    alpha = source_alpha * image_alpha
    if not alpha.any():
        return image
    small_mask = resize_mask(mask, size).materialize() if mask else torch.zeros_like(alpha)
    # Even a faint blend of new content would bias the estimate.
    weight = alpha * (1 - 8 * small_mask).clamp_min(0)
    if not weight.any():
        raise InputError(
            "mask covers the whole image, so no area is left to measure the drift in. "
            "Mask only the new content, or remove the mask."
        )
    if notify and not is_aligned(small_image, small_source, weight, image.repeat):
        notify(MISALIGNED_NOTICE)

    def map_image(lut: Lut) -> Tensor:
        return _downsample(
            LazyImage.from_tensor(map_colors(medium.materialize(), lut), image.repeat), size
        )[0]

    lut = fit_global_drift(small_image, small_source, weight, image.repeat, map_image)
    for rows, _, window in image.iterate_windows(PIXELS_PER_READ):
        pixels[:, :, rows.start : rows.stop] = map_colors(window, lut)
    small_mapped, _ = _downsample(image, size)
    difference = small_source - small_mapped
    offsets = estimate_local_offsets(difference, weight, image.repeat)
    full_offsets = resample_lazily(
        LazyImage.from_tensor(offsets, image.repeat), image.size, TRIANGLE
    )
    restored = image.map_pixels(_add_offsets, full_offsets)
    patch_lut = mask and fit_patch_drift(
        small_mapped + offsets, difference - offsets, small_mask, alpha, image.repeat
    )
    if not (mask and patch_lut):
        return restored
    return restored.map_pixels(
        lambda pixels, opacity: pixels.lerp(map_colors(pixels, patch_lut), opacity),
        resize_mask(mask, image.size),
    )


def _downsample_to_medium(pixels: Tensor, repeat: Repeat) -> LazyImage:
    size = limit_size((pixels.shape[2], pixels.shape[3]), MAX_MAPPED_PIXELS)
    medium = unpremultiply_alpha_(downsample_area(premultiply_alpha(pixels), size))
    return LazyImage.from_tensor(medium, repeat)


def _downsample(image: LazyImage, size: Size) -> tuple[Tensor, Tensor]:
    """Return the color and the alpha."""
    pixels = resample_lazily(image.map_pixels(premultiply_alpha), size).materialize()
    pixels = unpremultiply_alpha_(pixels.clone())
    return pixels[:, :3], pixels[:, 3:].prod(1, keepdim=True)


def _add_offsets(pixels: Tensor, offsets: Tensor) -> Tensor:
    result = pixels.clone()
    result[:, :3].add_(offsets).clamp_(0, 1)
    return result

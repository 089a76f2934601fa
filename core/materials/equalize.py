"""Equalize Lighting: divide a photo of a surface by its smooth lighting."""

import math

import torch
from torch import Tensor

from ..base.memory import check_pixel_count
from ..base.progress import Progress, ignore_progress, scale_progress
from ..base.settings import Setting, check_settings
from ..color.spaces import sample_stratified_indices
from ..image.arrays import PIXELS_PER_BAND
from ..image.inputs import check_images, convert_to_channels_last
from ..image.lazy_image import LazyImage
from ..image.repeat import NO_REPEAT, Repeat, get_repeat
from ..image.resample import resample_lazily
from ..pattern.lighting import estimate_lighting
from ..pattern.seam_metric import is_seamless
from ..pattern.value_range import restore_clamped_

EQUALIZE_SETTINGS = {
    "radius": Setting(
        0.2,
        0.05,
        1.0,
        "The smallest variation to remove, as a fraction of the image's side. Smaller evens out "
        "blotches too; 1 removes only a gradient and vignetting.",
    ),
    "strength": Setting(1.0, 0.0, 1.0, "The fraction of the uneven lighting to remove."),
}
EQUALIZE_HELP = {
    "image": "A photo or scan of a surface, such as gravel, bark or cloth.",
    "repeat": "If the image is already a seamless tile in this layout, it stays seamless.",
}
MAX_LOG_GAIN = math.log(8)
MEAN_SAMPLE_COUNT = 2**16
MEAN_ITERATION_COUNT = 6


def equalize_lighting(
    image: Tensor,
    *,
    radius: float = EQUALIZE_SETTINGS["radius"].default,
    strength: float = EQUALIZE_SETTINGS["strength"].default,
    repeat: str = "none",
    progress: Progress = ignore_progress,
) -> Tensor:
    """Remove gradients and vignetting from [B,H,W,C] images. Mean color and alpha are kept."""
    check_images("image", image)
    check_settings(EQUALIZE_SETTINGS, radius=radius, strength=strength)
    layout = get_repeat(repeat)
    check_pixel_count("image", *image.shape[:3])
    results = convert_to_channels_last("image", image)
    if strength:
        for index, result in enumerate(results.split(1)):
            span = index / len(results), (index + 1) / len(results)
            _equalize_(result, radius, strength, layout, scale_progress(progress, *span))
    else:
        restore_clamped_(results, image)
    progress(1)
    return results.permute(0, 2, 3, 1).to(image.device)


def _equalize_(
    image: Tensor, radius: float, strength: float, repeat: Repeat, progress: Progress
) -> None:
    progress(0)
    # A periodic gain cannot remove a gradient from a photo that does not tile yet.
    repeat = repeat if is_seamless(image, repeat) else NO_REPEAT
    lighting = estimate_lighting(image, radius, repeat).clamp_(-MAX_LOG_GAIN, MAX_LOG_GAIN)
    # sRGB is nearly a power law, so a gain in linear light is also a gain in encoded values.
    gain = (-strength * lighting).exp()
    gain *= _compute_mean_correction(image, gain)
    height, width = image.shape[2:]
    full_gain = resample_lazily(LazyImage.from_tensor(gain, repeat), (height, width))
    for rows, _, window_gain in full_gain.iterate_windows(4 * PIXELS_PER_BAND):
        image[:, :3, rows.start : rows.stop].mul_(window_gain).clamp_(0, 1)
        progress(rows.stop / height)


def _compute_mean_correction(image: Tensor, gain: Tensor) -> Tensor:
    """Return the [1,C,1,1] factors with which `gain` keeps the mean color, despite clipping."""
    height, width = image.shape[2:]
    row_indices = sample_stratified_indices(
        torch.ones(height), min(height, max(256, MEAN_SAMPLE_COUNT // width))
    )
    rows = image[:, :, row_indices]
    colors, alpha = rows[:, :3], rows[:, 3:] if image.shape[1] == 4 else 1
    gain_rows = gain[:, :, row_indices * gain.shape[2] // height]
    equalized = colors * torch.nn.functional.interpolate(
        gain_rows, colors.shape[2:], mode="bilinear"
    )
    expected_sum = (colors * alpha).sum((2, 3), keepdim=True) + 1e-6
    correction = torch.ones_like(expected_sum)
    for _ in range(MEAN_ITERATION_COUNT):
        actual_sum = ((equalized * correction).clamp_(0, 1) * alpha).sum((2, 3), keepdim=True)
        correction *= expected_sum / (actual_sum + 1e-6)
    return correction

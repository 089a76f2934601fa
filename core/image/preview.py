"""Fast downsampling for on-screen previews."""

from torch import Tensor
from torch.nn.functional import interpolate

from .inputs import convert_to_channels_last
from .windows import limit_size

SAMPLES_PER_PIXEL = 4  # Per axis. Skipping other pixels bounds the cost for a print-size image.


def downsample_preview(image: Tensor, max_pixels: int) -> Tensor:
    """Reduce a [1,H,W,C] image to about `max_pixels` pixels if it is larger."""
    size = limit_size((image.shape[1], image.shape[2]), max_pixels)
    stride = max(1, image.shape[1] // (size[0] * SAMPLES_PER_PIXEL))
    sampled = convert_to_channels_last("image", image[:, ::stride, ::stride])
    return interpolate(sampled, size, mode="area").movedim(1, 3)
